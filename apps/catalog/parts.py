"""What the parts of a table's page share."""

from django.http import HttpRequest
from django.shortcuts import get_object_or_404

from apps.catalog.models import Table


def table_of(request: HttpRequest, name: str) -> Table:
    """The page leaves its table on the request, so that its fragments need not each read it."""
    table: Table | None = getattr(request, "table", None)
    return table if table and table.name == name else get_object_or_404(Table, name=name)
