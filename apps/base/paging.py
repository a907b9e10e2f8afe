from typing import Any

from django.core.paginator import Page, Paginator
from django.http import HttpRequest


def page_of(request: HttpRequest, rows: Any, size: int = 50) -> Page:
    """The page that the address asks for; `parts/pages.html` draws its links."""
    page = Paginator(rows, size).get_page(request.GET.get("page"))
    # They are counted by now. A template's context is in a cycle, and would leave them all to the collector.
    page.paginator.object_list = []
    return page
