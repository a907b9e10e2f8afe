"""Rules as HiveQL. Each number is one aggregate, so any set of them on a table shares one scan."""

import datetime as dt
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

from lineage.sql.names import quoted
from quality.expressions import aggregates
from quality.sql.measures import EXACT, Lookup, Measure
from quality.sql.sources import ScanSource

# Hive would otherwise answer `count(*)` from statistics, which miss files that were added directly.
IGNORE_STATISTICS = "set hive.compute.query.using.stats=false"

Cell = tuple[Measure, dt.date]  # one number: a measure for a date


class Scan:
    """One query for some numbers of a table. It gives a row for each date."""

    def __init__(self, source: ScanSource, cells: Iterable[Cell]) -> None:
        self._source = source
        self._measures: dict[Measure, set[dt.date]] = defaultdict(set)
        lookups: dict[Lookup, set[dt.date]] = defaultdict(set)
        for measure, date in cells:
            self._measures[measure].add(date)
            if measure.missing_from:
                lookups[measure.missing_from].add(date)
        self._dates = set().union(*self._measures.values())
        self._by_day = source.dated and len(self._dates) > 1
        self._aliases = {lookup: f"tierline_{number}" for number, lookup in enumerate(lookups, 1)}
        self._joins = [self._join(lookup, dates) for lookup, dates in lookups.items()]

    @property
    def sql(self) -> str:
        items = [
            f"{self._aggregate(measure)} as n{number}" for number, measure in enumerate(self._measures, 1)
        ]
        rows = self._from() + _where(self._source.picks_any(self._dates))
        if self._by_day:
            day = self._source.day(self._dates)
            items, rows = [*items, f"{day} as n0"], f"{rows}\ngroup by {day}"
        return "select\n  " + ",\n  ".join(items) + rows

    def read(self, rows: Iterable[Sequence[Any]]) -> dict[Cell, Any]:
        """The values in the query's rows. A date with no row counts 0, and its metrics are left out."""
        values = {}
        by_day = {row[-1] if self._by_day else "": row for row in rows}
        for place, (measure, dates) in enumerate(self._measures.items()):
            for date in dates:
                if row := by_day.get(str(date) if self._by_day else ""):
                    values[measure, date] = row[place]
                elif not measure.value:
                    values[measure, date] = 0
        return values

    def of_no_rows(self, metrics: Sequence[Measure]) -> str:
        """A query that reads nothing. Over no rows a count is 0 and a sum NULL, and a metric may mix them."""
        items = ", ".join(f"{measure.value} as n{number}" for number, measure in enumerate(metrics, 1))
        return (
            f"select {items}\nfrom {self._source.sql}{_where(self._source.picks_any(self._dates), '1 = 0')}"
        )

    def sample(self, columns: Sequence[str], limit: int) -> str:
        """SQL for some of the rows that the scan's only measure counts.

        For a key, the rows that share one.
        """
        [measure] = self._measures
        shown = ", ".join(map(quoted, columns))
        rows = self._from() + _where(self._source.picks_any(self._dates), *self._conditions(measure))
        if not measure.key:
            return f"select {shown}{rows}\nlimit {limit}"
        key = ", ".join(map(quoted, measure.key))
        read = ", ".join(map(quoted, dict.fromkeys([*columns, *measure.key])))
        counted = f"select {read}, count(1) over (partition by {key}) as tierline_copies{rows}"
        order = ", ".join(quoted(column) for column in measure.key if column in columns)
        ending = f"\norder by {order}" if order else ""
        return (
            f"select {shown} from (\n{counted}\n) counted\nwhere tierline_copies > 1{ending}\nlimit {limit}"
        )

    def _from(self) -> str:
        return f"\nfrom {self._source.sql}{''.join(self._joins)}"

    def _join(self, lookup: Lookup, dates: set[dt.date]) -> str:
        """The other table's keys, each once, so that no row here is multiplied."""
        alias, other, pairs = self._aliases[lookup], lookup.source, list(lookup.pairs)
        if other.dated and len(dates) > 1:
            pairs.append((self._source.day(dates), other.day(dates)))
        keys = ", ".join(f"{there} as {alias}_{place}" for place, (_, there) in enumerate(pairs))
        same = " and ".join(f"{here} = {alias}.{alias}_{place}" for place, (here, _) in enumerate(pairs))
        rows = f"{other.sql}{_where(other.picks_any(dates), lookup.where)}"
        return f"\nleft join (select distinct {keys} from {rows}) {alias} on {same}"

    def _conditions(self, measure: Measure) -> list[str]:
        alias = self._aliases[measure.missing_from] if measure.missing_from else ""
        return [*measure.conditions, f"{alias}.{alias}_0 is null"] if alias else list(measure.conditions)

    def _aggregate(self, measure: Measure) -> str:
        dates = self._measures[measure]
        picks = [self._source.picks_any(dates)] if self._by_day and dates != self._dates else []
        conditions = [*picks, *self._conditions(measure)]

        def picked(value: str, *more: str) -> str:
            tests = " and ".join([*conditions, *more])
            return f"case when {tests} then {value} end" if tests else value

        if measure.value:
            return aggregates.narrowed(measure.value, " and ".join(conditions))
        key = ", ".join(map(quoted, measure.key))
        if len(measure.key) == 1:  # NULL is one more group
            nulls = picked("1", f"{key} is null")
            return f"count(distinct {picked(key)}) + case when count({nulls}) > 0 then 1 else 0 end"
        if key:  # `count(distinct a, b)` skips rows with a NULL; a struct of NULLs is still a value
            return f"count(distinct {picked(f'struct({key})')})"
        if measure.summed:  # Hive turns what does not fit into NULL, which a plain sum would pass over
            value, rough = (
                picked(f"cast({quoted(measure.summed)} as {type_})") for type_ in (EXACT, "double")
            )
            found = f"count({rough})"
            return f"case when {found} = 0 then 0 when {found} = count({value}) then sum({value}) end"
        return f"count({picked('1')})"


def _where(*conditions: str) -> str:
    return f"\nwhere {' and '.join(filter(None, conditions))}" if any(conditions) else ""
