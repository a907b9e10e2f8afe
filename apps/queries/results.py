"""A query's rows: cut to the limits, stored as JSON, and read only while their user may still see them."""

import datetime as dt
import json
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from apps.base.fields import Unreadable
from apps.catalog.models import Table
from apps.queries.models import Query
from apps.sensitivity import guard, redaction
from apps.sensitivity.policy import DataPolicy
from lineage.messages import Message
from quality.guard import Forbidden

KEPT = dt.timedelta(hours=1)
MAX_BYTES = 10_000_000
Cell = str | int | float | bool | None


class _Digits(Decimal):
    def __str__(self) -> str:
        return f"{self:f}"  # and not 0E-8


@dataclass(frozen=True)
class QueryResult:
    rows: list[list[Cell]]
    numeric: list[int]  # the positions of the numeric columns, since JSON holds a decimal as text

    def dump(self) -> str:
        return _json([self.rows, self.numeric])

    def spreadsheet_rows(self) -> Iterator[list[object]]:
        """Decimals become numbers again. As text, a negative one would be escaped like a formula."""
        for row in self.rows:
            yield [
                _Digits(value) if isinstance(value, str) and place in self.numeric else value
                for place, value in enumerate(text(each) if isinstance(each, bool) else each for each in row)
            ]

    def headings(self, names: list[str]) -> list[str]:
        """The guard's names, unless there are more columns than it counted, as from `explode` of a map."""
        width = len(self.rows[0]) if self.rows else len(names)
        return names if width == len(names) else [f"_c{place}" for place in range(width)]


def collect(found: Iterable[Sequence[Any]], max_rows: int) -> tuple[QueryResult, str]:
    """The first rows, and the limit that kept the others out, if one did."""
    rows: list[list[Cell]] = []
    numeric: set[int] = set()
    size, cut_by = 0, ""
    for values in found:
        row = [cell(value) for value in values]
        size += len(_json(row).encode())
        if len(rows) == max_rows or size > MAX_BYTES:
            cut_by = Query.Limit.ROWS if len(rows) == max_rows else Query.Limit.BYTES
            break
        rows.append(row)
        numeric.update(place for place, value in enumerate(values) if type(value) in (int, float, Decimal))
    return QueryResult(rows, sorted(numeric)), cut_by


def cell(value: Any) -> Cell:
    """The value as JSON can hold it, with no digit or byte lost."""
    match value:
        case float() if not math.isfinite(value):
            return json.dumps(value)  # NaN, Infinity or -Infinity
        case None | str() | int() | float():
            return value
        case Decimal():
            return f"{value:f}"
        case bytes():
            return f"0x{value.hex()}"
    return str(value)


def text(value: Cell) -> str:
    return value if isinstance(value, str) else json.dumps(value)


def has_expired(query: Query, now: dt.datetime) -> bool:
    """It checks the time as well as the flag, since no worker may be running to delete the rows."""
    return query.expired or bool(query.finished_at and query.finished_at < now - KEPT)


def read(query: Query, policy: DataPolicy, now: dt.datetime) -> QueryResult | None:
    """None if there are no rows to read, or no longer. Raises `Forbidden` if they are withheld."""
    if (
        query.state != Query.State.SUCCEEDED
        or has_expired(query, now)
        or isinstance(query.result, Unreadable)
    ):
        return None
    try:
        _check(query, policy)
    except Forbidden as error:
        raise Forbidden(Message("These rows are now withheld. {reason}", reason=error.message)) from None
    return QueryResult(*json.loads(query.result))


def evidence(query: Query, policy: DataPolicy, now: dt.datetime) -> str:
    """The warehouse's error. It can quote a whole row, with columns that the query did not use."""
    if query.state != Query.State.FAILED or has_expired(query, now) or isinstance(query.evidence, Unreadable):
        return ""
    return redaction.redact(query.evidence, query.evidence_reads, policy, needs_grant=True)


def _check(query: Query, policy: DataPolicy) -> None:
    tables = Table.objects.defer("ddl").in_bulk(query.reads, field_name="name")
    policy.look_at(tables.values())
    allow = guard.visible_to(policy)
    for name, columns in query.reads.items():
        if name not in tables:
            raise Forbidden(Message("{table} is no longer in the catalog.", table=name))
        for column in ["", *columns]:
            allow(tables[name], column)


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))
