"""The tables that an incident reaches downstream, and their owners."""

from collections import defaultdict
from collections.abc import Collection, Iterable

from apps.accounts.models import User
from apps.alerts.models import Incident
from apps.catalog.models import Table
from apps.etl.graph.traversal import Direction, neighbours
from lineage.graph.traversal import distances


def reached(incident: Incident) -> list[Table]:
    """The tables of its related incidents, and all tables downstream, nearest first."""
    own = set() if incident.warehouse_id else {incident.table_id}
    starts = {*own, *Incident.objects.of_tables().filter(root=incident).values_list("table", flat=True)}
    hops = distances(starts, lambda keys: [far for _near, far in neighbours(keys, Direction.DOWNSTREAM)])
    light = Table.objects.only("name", "kind", "layer", "owner").prefetch_related("layer", "owner")
    tables = light.order_by().in_bulk(hops.keys() - own).values()
    return sorted(tables, key=lambda table: (hops[table.pk], table.name))


def inside(tables: Iterable[Table]) -> list[Table]:
    """Those that pages and messages count as tables. Exports are named apart."""
    return [table for table in tables if not table.outside]


def owners(incident: Incident, tables: Iterable[Table]) -> list[User]:
    """Of its own table and those that it reaches, nearest first."""
    own = [] if incident.warehouse_id else [incident.table]
    return list(dict.fromkeys(table.owner for table in [*own, *tables] if table.owner))


def links(tables: Collection[int], direction: Direction) -> dict[int, list[int]]:
    """For these tables and all that lie in that direction, the tables one hop further."""
    found: dict[int, list[int]] = defaultdict(list)

    def step(keys: Collection[int]) -> list[int]:
        pairs = neighbours(keys, direction, observed=False)  # repairs are planned from these
        for near, far in pairs:
            found[near].append(far)
        return [far for _near, far in pairs]

    return {table: found[table] for table in distances(tables, step)}
