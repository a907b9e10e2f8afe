"""Enforces, on every page and API call, the permission that its view declares."""

from typing import Any

from django.contrib.auth.middleware import LoginRequiredMiddleware
from django.http import HttpRequest, HttpResponse
from rest_framework import permissions

from apps.accounts.permissions import check


class PermissionMiddleware(LoginRequiredMiddleware):
    """Checks pages. API views are exempt and use `HasPermission`, as a token is read only in the view."""

    def process_view(self, request: HttpRequest, view_func: Any, view_args: Any, view_kwargs: Any) -> Any:
        if request.user.is_authenticated and getattr(view_func, "login_required", True):
            check(request, view_func)
        return super().process_view(request, view_func, view_args, view_kwargs)

    def handle_no_permission(self, request: HttpRequest, view_func: Any) -> Any:
        if "HX-Request" in request.headers:  # or the login page would be drawn inside a fragment
            return HttpResponse(status=401, headers={"HX-Refresh": "true"})
        return super().handle_no_permission(request, view_func)


class HasPermission(permissions.IsAuthenticated):
    """Checks API calls."""

    def has_permission(self, request: Any, view: Any) -> bool:
        if not super().has_permission(request, view):
            return False
        handler = getattr(view, request.method.lower(), None)
        if request.method == "OPTIONS":  # it describes the action, so it needs what that does
            handler = getattr(view, "get", None) or getattr(view, "post", None)
        check(request, handler, view, getattr(request.resolver_match, "func", None))
        return True
