"""A table's partitions, with the values of sensitive keys hidden."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render

from apps.catalog.models import Table
from apps.sensitivity import redaction
from apps.sensitivity.policy import DataPolicy
from apps.sensitivity.reads import look_through, record
from apps.warehouses.connections import connect
from apps.warehouses.session import WarehouseError

PARTITIONS_SHOWN = 24


def table_partitions(request: HttpRequest, name: str) -> HttpResponse:
    """A fragment, because the warehouse may be slow or down."""
    table = get_object_or_404(Table, name=name)
    warehouse = table.find_warehouse()
    if not warehouse:
        return render(request, "sensitivity/partitions.html", {"table": table})
    policy = DataPolicy(request.user)
    try:
        with connect(warehouse) as session:
            look_through(table, policy, session)
            held = session.partitions(table.name)
    except WarehouseError as error:
        reason = redaction.explain(error, policy, record([table.name], policy))
        return render(request, "sensitivity/partitions.html", {"warehouse": warehouse, "error": reason})
    hidden = {key for key in (held[0] if held else ()) if policy.barred(table, key)}
    shown = ({**each, **dict.fromkeys(hidden, "•••")} for each in held)
    names = sorted(
        ("/".join(f"{key}={value}" for key, value in each.items()) for each in shown), reverse=True
    )
    context = {"warehouse": warehouse, "latest": names[:PARTITIONS_SHOWN], "count": len(names)}
    return render(request, "sensitivity/partitions.html", {**context, "first": names[-1] if names else ""})
