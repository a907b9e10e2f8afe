"""Views that remove something, which a second press or a colleague may find gone."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.translation import gettext as _

from apps.base.forms import View


def if_gone(page: str) -> Callable[[View], View]:
    """A POST that finds nothing to remove has what it wanted. It leads to `page`, which says so."""

    def decorate(view: View) -> View:
        @wraps(view)
        def removing(request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
            try:
                return view(request, *args, **kwargs)
            except Http404:
                if request.method != "POST":
                    raise
                messages.info(request, _("That was already removed, so nothing changed."))
                return redirect(page)

        return removing

    return decorate
