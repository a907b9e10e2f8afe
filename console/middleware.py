"""Middleware: the content security policy, trailing slashes, and values that no database takes."""

from collections.abc import Callable

from django.db import DataError
from django.http import Http404, HttpRequest, HttpResponse
from django.middleware.common import CommonMiddleware
from django.utils.deprecation import MiddlewareMixin
from django.utils.translation import gettext as _

from apps.base.fields import LARGEST_KEY
from apps.base.views.errors import bad_request

LONGEST_TEXT = 4000  # SQLite fails on a LIKE pattern of 50,000 bytes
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


class RefuseExtremes(MiddlewareMixin):
    """Refuses what a database cannot even look for, whichever view would have passed it on."""

    def process_view(
        self, request: HttpRequest, view: object, args: object, keys: dict[str, object]
    ) -> HttpResponse | None:
        texts = [request.path, *(value for _key, values in request.GET.lists() for value in values)]
        if "\0" in request.path or any(isinstance(key, int) and key > LARGEST_KEY for key in keys.values()):
            raise Http404
        if any("\0" in text for text in texts):
            return bad_request(request, _("Text cannot hold a NUL character."))
        if max(map(len, texts)) > LONGEST_TEXT:
            text = _("A search or a filter takes at most {count} characters.")
            return bad_request(request, text.format(count=LONGEST_TEXT))
        return None

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        if isinstance(error, DataError):  # such as a NUL in a hidden field, on PostgreSQL
            return bad_request(request, _("A value is one that the database cannot hold."))
        return None
