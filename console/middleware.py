"""Middleware: the content security policy, trailing slashes, and NUL characters in addresses."""

from collections.abc import Callable

from django.http import Http404, HttpRequest, HttpResponse
from django.middleware.common import CommonMiddleware
from django.utils.deprecation import MiddlewareMixin

POLICY = (
    "default-src 'self'; img-src 'self' data:; object-src 'none'; base-uri 'none'; "
    "form-action 'self'; frame-ancestors 'none'"
)


def content_security_policy(
    get_response: Callable[[HttpRequest], HttpResponse],
) -> Callable[[HttpRequest], HttpResponse]:
    def middleware(request: HttpRequest) -> HttpResponse:
        response = get_response(request)
        response.headers.setdefault("Content-Security-Policy", POLICY)
        return response

    return middleware


class AppendSlash(CommonMiddleware):
    """Only for GET and HEAD: a client would follow a POST's redirect with a GET, and report success."""

    def should_redirect_with_slash(self, request: HttpRequest) -> bool:
        return request.method in ("GET", "HEAD") and super().should_redirect_with_slash(request)


class RefuseNul(MiddlewareMixin):
    """No name or text holds a NUL, and PostgreSQL refuses even to look for one."""

    def process_view(self, request: HttpRequest, *view: object) -> None:
        given = (value for _key, values in request.GET.lists() for value in values)
        if request.user.is_authenticated and any("\0" in text for text in (request.path, *given)):
            raise Http404
