"""A table's page: its definition, with a card from each app that knows something about it."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from apps.catalog.descriptions import inherit
from apps.catalog.names import find_any_table
from lineage.messages import InputError


def table(request: HttpRequest, name: str) -> HttpResponse:
    try:
        table = find_any_table(name)
    except InputError as error:
        context = {"reason": error.message, "near": dict(error.message.values).get("near")}
        return render(request, "overview/missing.html", context, status=404)
    if table.name != name:
        return redirect(table)
    request.table = table  # type: ignore[attr-defined]  # for `parts.table_of`
    columns = inherit(table.columns.all())
    keys = [each for each, _origin in columns if each.is_partition and not table.outside]
    return render(request, "overview/table.html", {"table": table, "columns": columns, "keys": keys})
