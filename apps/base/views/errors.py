"""The answer for an address that does not exist."""

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.utils.translation import gettext as _
from django.views.defaults import page_not_found


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    if not request.path.startswith("/api/"):
        return page_not_found(request, exception)
    detail = _("There is no such address. Each ends with a slash, and /api/v1/docs/ lists them.")
    return JsonResponse({"detail": detail}, status=404)
