"""The names that the editor completes, a few at a time, since a catalog may have 10,000 tables."""

from collections.abc import Sequence
from typing import Any

from django.db.models import Case, Q, When
from django.db.models.functions import Length

from apps.queries.engines import QueryEngine, tables_of
from apps.queries.starters import identifier
from apps.sensitivity.policy import DataPolicy
from lineage.sql.names import name_parts

OFFERED = 30
MAX_TABLES = 20


def tables(engine: QueryEngine, database: str, typed: str) -> list[dict[str, Any]]:
    """The matching tables.

    Names that start with the typed text come first, the default database's before others.
    """
    found = tables_of(engine.warehouse).filter(Q(name__contains=typed) | Q(comment__icontains=typed))
    rank = Case(
        When(name__startswith=f"{database}.{typed}", then=0),
        When(name__startswith=typed, then=1),
        When(name__contains=f".{typed}", then=1),
        When(name__contains=typed, then=2),
        default=3,
    )
    offers = []
    for name, comment in found.order_by(rank, Length("name"), "name").values_list("name", "comment")[
        :OFFERED
    ]:
        short = name if "." in typed else name.removeprefix(f"{database}.")
        sql = ".".join(identifier(part, engine.dialect) for part in name_parts(short) if part)
        offers.append({"name": short, "sql": sql, "comment": comment})
    return offers


def columns(engine: QueryEngine, names: Sequence[str], policy: DataPolicy) -> dict[str, list[dict[str, Any]]]:
    """The columns of each table.

    One that the user may not query is only marked, since names are not secret.
    """
    found = list(tables_of(engine.warehouse).filter(name__in=names[:MAX_TABLES]).prefetch_related("columns"))
    policy.look_at(found)
    return {
        table.name: [
            {
                "name": column.name,
                "sql": identifier(column.name, engine.dialect),
                "type": column.type,
                "comment": column.description or column.comment,
                "partition": column.is_partition,
                "allowed": policy.sees(table, column.name),
            }
            for column in table.columns.all()
        ]
        for table in found
    }
