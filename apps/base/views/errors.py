"""The answers for an address that does not exist, and for a request that cannot be taken."""

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.utils.translation import gettext as _
from django.views.defaults import page_not_found


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    if not request.path.startswith("/api/"):
        return page_not_found(request, exception)
    detail = _("There is no such address. Each ends with a slash, and /api/v1/docs/ lists them.")
    return JsonResponse({"detail": detail}, status=404)


def bad_request(request: HttpRequest, reason: str) -> HttpResponse:
    if request.path.startswith("/api/"):
        return JsonResponse({"detail": reason}, status=400)
    return render(request, "bad_request.html", {"reason": reason}, status=400)
