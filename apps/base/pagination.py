"""Splitting a page's list into pages."""

from typing import Any

from django.core.paginator import Page, Paginator
from django.http import HttpRequest


def page_of(request: HttpRequest, rows: Any, size: int = 50) -> Page:
    """The page that the address asks for; `parts/pages.html` draws its links."""
    page = Paginator(rows, size).get_page(request.GET.get("page"))
    # Free the other rows now: a template's context is in a reference cycle, and would keep them in memory.
    page.paginator.object_list = []
    return page
