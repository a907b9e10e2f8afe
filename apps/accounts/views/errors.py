"""The page for a refused request."""

from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext as _


def refused(request: HttpRequest, exception: PermissionDenied) -> HttpResponse:
    reason = str(exception) or _("You may not do this.")
    if "HX-Request" in request.headers:  # the page shows it in place
        return HttpResponse(reason, status=403, content_type="text/plain; charset=utf-8")
    return render(request, "accounts/refused.html", {"reason": reason}, status=403)
