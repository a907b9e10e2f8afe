"""A warehouse's errors and logs can quote any row that its query read."""

import re
from typing import Any

from django import template
from django.db.models import Q
from django.utils.translation import gettext as _

from apps.catalog.models import Table
from apps.etl import graph
from apps.sensitivity import tags
from apps.sensitivity.policy import DataPolicy

register = template.Library()
COMPILING = "Error while compiling statement"  # Hive has read no row by then
_ROW = re.compile(r"(while processing (?:row|writable|vector batch))\b.+")


@register.simple_tag
def guarded(text: str, table: Table, user: Any) -> str:
    """What the warehouse said of a load or query of `table`, less what `user` may not see."""
    if not text:
        return text
    tables, policy = _read_for(table), DataPolicy(user)
    if column := _first_barred(tables, policy):
        note = _("The warehouse's words are hidden: they may quote {column}, which is sensitive.")
        harmless = [line for line in text.splitlines() if COMPILING in line[:100] and not _ROW.search(line)]
        return "\n".join([*harmless, note.format(column=column)])
    if _ROW.search(text) and not all(map(policy.sees_ordinary, tables.values())):
        return _ROW.sub(r"\1 •••", text)
    return text


def _read_for(table: Table) -> dict[str, Table]:
    """The table, its jobs' inputs and the tables that its rules compare it with or query, by name."""
    inputs = Table.objects.filter(readers__writes=table).values("pk")
    compared = Table.objects.filter(compared_by__table=table).values("pk")
    queried = Table.objects.filter(queried_by__table=table).values("pk")
    read = [
        table,
        *Table.objects.filter(Q(pk__in=inputs) | Q(pk__in=compared) | Q(pk__in=queried)).defer("ddl"),
    ]
    behind = [other for each in read if each.kind == Table.Kind.VIEW for other in graph.upstream(each)]
    return {each.name: each for each in [*read, *behind] if not each.outside}


def _first_barred(tables: dict[str, Table], policy: DataPolicy) -> str:
    tagged = tags.refreshed().filter(table__in=tables).order_by("pk").values_list("table", "column")
    return next(
        (f"{name}.{column}" for name, column in tagged if not policy.trusted(tables[name], column)), ""
    )
