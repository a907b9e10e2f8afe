"""A table's preview: some of its latest rows and, for a report, one metric over its latest dates."""

import datetime as dt
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from django.utils.text import Truncator
from django.utils.translation import gettext as _

from apps.base.charts import MOST_SERIES
from apps.catalog.models import Layer, Table
from apps.checks.measurements.scans import TableScanner
from apps.checks.results import samples
from apps.overview import grain
from apps.overview.measures import Measures
from apps.sensitivity.policy import DataPolicy
from apps.warehouses.session import Session, Watch
from lineage import periods
from lineage.periods import OPEN_YEAR
from lineage.sql.names import quoted
from quality.expressions.value_ranges import NUMERIC
from quality.sql.sources import ScanSource

ROWS = 20
DATES = 30
HOURS = 48
CHARTED_ROWS = 10_000
DATE_NAMES = ("dt", "ds", "stat_date", "stat_dt", "biz_date", "data_date", "report_date", "date", "day")
SCALAR = re.compile(rf"{NUMERIC.pattern}|string|(var)?char.*|boolean|date", re.I)
SUM, RANGE = "sum", "range"
MOST_VIEWS = 10  # of series, a few in each

Series = dict[str, grain.Line]  # each line's values, by its name


@dataclass
class TablePreview:
    columns: samples.SampleColumns
    rows: list[list[str | None]] = field(default_factory=list)
    date: dt.date | None = None  # the partition that the rows are from
    metrics: list[str] = field(default_factory=list)
    metric: str = ""
    views: dict[str, str] = field(default_factory=dict)  # the ways to draw the metric, with their labels
    view: str = ""
    series: Series = field(default_factory=dict)


def is_report(table: Table) -> bool:
    return table.layer in Layer.of_reports()


def fetch(
    table: Table, policy: DataPolicy, metric: str, view: str, session: Session, watch: Watch
) -> TablePreview:
    """At most three queries. Only a report is sorted and charted, because other tables may be huge."""
    scanner, charted = TableScanner(session), is_report(table)
    source = scanner.source(table)
    types = scanner.types(source)
    if charted and not source.dated:
        source = replace(source, date_column=next((name for name in DATE_NAMES if name in types), ""))
    dates = sorted(source.listed)[-DATES:]
    preview = TablePreview(samples.SampleColumns.of(table, list(types), policy))
    if source.date_keys and not dates:
        return preview
    ordered = charted and source.date_column in preview.columns.shown
    preview.rows = samples.cells(session.execute(_rows(source, preview.columns.shown, dates, ordered), watch))
    dating = {*source.date_keys, source.date_column} - {""}
    if any(policy.barred(table, key) for key in dating):
        return preview
    preview.date = max(dates, default=None)
    # A series is named by a value, so only the columns that the reader may see are read.
    shown = {name: types[name] for name in preview.columns.shown if name not in dating}
    shown = {name: kind for name, kind in shown.items() if SCALAR.fullmatch(kind)}
    if charted and source.dated and any(map(NUMERIC.fullmatch, shown.values())):
        query = partial(_query, session, watch, source, source.hours[-HOURS:] if source.hourly else dates)
        _draw(preview, table, shown, metric, view, query)
    return preview


def _draw(
    preview: TablePreview, table: Table, types: dict[str, str], metric: str, view: str, query: Callable
) -> None:
    """Each row is drawn as it is, unless the reader asks for a sum and the rows can be added."""
    answer, whole = query(list(types))
    rows = [(date, dict(zip(types, values, strict=True))) for date, values in dict.fromkeys(answer)]
    measures = Measures(table)
    figures = {name for name, kind in types.items() if NUMERIC.fullmatch(kind) and measures.aggregated(name)}
    key = grain.key_of(rows, {name: kind for name, kind in types.items() if name not in figures})
    preview.metrics = sorted(grain.metrics(rows, types, key), key=lambda name: name not in figures)
    if not (rows and preview.metrics):
        return
    metric = preview.metric = metric if metric in preview.metrics else preview.metrics[0]
    lines = grain.series(rows, key, metric) if whole and key is not None else {}
    if lines and not key:
        preview.series = {"": lines[()]}
        return
    preview.views = _views_of_series(key or [], len(lines))
    distinct = len(rows) == len(answer)
    if key and lines and distinct and grain.disjoint(lines, key, types) and measures.adds_up(metric, key):
        preview.views[SUM] = _("Sum")
    preview.views[RANGE] = _("Highest and lowest")
    preview.view = view if view in preview.views else next(iter(preview.views))
    if preview.view == SUM:
        preview.series = {"": grain.total(lines.values())}
    elif preview.view == RANGE:
        ends, _whole = query([metric], ("max", "min"))
        names = enumerate([_("Highest"), _("Lowest")])
        preview.series = {name: {date: grain.number(both[end]) for date, both in ends} for end, name in names}
    else:
        preview.series = _named(list(lines.items())[int(preview.view) :][:MOST_SERIES])


def _views_of_series(key: list[str], count: int) -> dict[str, str]:
    """By the number of each view's first series."""
    by = " · ".join(key)
    if count <= MOST_SERIES:
        return {"0": _("By {columns}").format(columns=by)} if count else {}
    text = _("{first}–{last} of {count}, by {by}")
    return {
        str(first): text.format(by=by, first=first + 1, last=min(first + MOST_SERIES, count), count=count)
        for first in range(0, count, MOST_SERIES)[:MOST_VIEWS]
    }


def _named(lines: list[tuple[tuple, grain.Line]]) -> Series:
    """Labels that read alike, such as NULL and 'NULL', are told apart by a number."""
    named: Series = {}
    for number, (label, line) in enumerate(lines, 1):
        name = " · ".join(
            "NULL" if each is None else Truncator(str(each) or "''").chars(40) for each in label
        )
        named[f"{name} ({number})" if name in named else name] = line
    return named


def _rows(source: ScanSource, columns: list[str], dates: list[dt.date], ordered: bool) -> str:
    where = f" where {source.picks(dates[-1])}" if dates else ""
    order = f" order by {quoted(source.date_column)} desc" if ordered else ""
    return f"select {', '.join(map(quoted, columns))} from {source.sql}{where}{order} limit {ROWS}"


def _query(
    session: Session,
    watch: Watch,
    source: ScanSource,
    dates: list[dt.date],
    columns: list[str],
    totals: Sequence[str] = (),
) -> tuple[list[tuple[dt.date, tuple]], bool]:
    """The latest dates' rows, or each date's `totals` of one column; and whether those are all the rows."""
    digits = f"regexp_replace({source.day(dates)}, '[-T]', '')" if dates else source.digits
    inner = ", ".join(f"{quoted(name)} as c{number}" for number, name in enumerate(columns))
    outer = [f"{total}(c0) as {total}_c0" for total in totals] or [f"c{n}" for n in range(len(columns))]
    sql = f"""select digits, {", ".join(outer)}
from (
  select {digits} as digits, {inner}
  from {source.sql}{f" where {source.picks_any(dates)}" if dates else ""}
) dated
where length(digits) = {10 if source.hourly else 8} and digits < '{OPEN_YEAR}'
{"group by digits" if totals else ""} order by digits desc limit {CHARTED_ROWS}"""
    answer = session.execute(sql, watch)
    latest = sorted({row[0] for row in answer})[-(len(dates) or DATES) :]
    spelling = {"date": "%Y%m%d%H" if source.hourly else "%Y%m%d"}
    date_of = {each: periods.date_of(spelling, {"date": each}) for each in latest}
    rows = [(date, tuple(values)) for each, *values in answer if (date := date_of.get(each))]
    return rows, len(answer) < CHARTED_ROWS or answer[-1][0] not in latest
