"""A table's preview: some of its latest rows and, for a report, one metric over its latest dates."""

import datetime as dt
import math
import re
from dataclasses import dataclass, field, replace

from django.utils.translation import gettext_lazy as _

from apps.catalog.models import Layer, Table
from apps.checks.measurements.scans import TableScanner
from apps.checks.results import samples
from apps.sensitivity.policy import DataPolicy
from apps.warehouses.session import Session, Watch
from lineage import periods
from lineage.periods import OPEN_YEAR
from lineage.sql.names import quoted
from quality.expressions.value_ranges import NUMERIC
from quality.sql.sources import ScanSource

ROWS = 20
DATES = 30
TOTALS = {"sum": _("Sum"), "avg": _("Average"), "min": _("Lowest"), "max": _("Highest")}
DATE_NAMES = ("dt", "ds", "stat_date", "stat_dt", "biz_date", "data_date", "report_date", "date", "day")
NO_METRIC = re.compile(r"(.*_)?(id|key|no|code|type|rank|place|year|month|day|hour)|recent_days")


@dataclass
class TablePreview:
    columns: samples.SampleColumns
    rows: list[list[str | None]] = field(default_factory=list)
    date: dt.date | None = None  # the partition that the rows are from
    metrics: list[str] = field(default_factory=list)
    metric: str = ""
    values: dict[dt.date, float | None] = field(default_factory=dict)


def is_report(table: Table) -> bool:
    return table.layer in Layer.of_reports()


def fetch(
    table: Table, policy: DataPolicy, metric: str, total: str, session: Session, watch: Watch
) -> TablePreview:
    """At most two queries. Only a report is sorted and charted, because other tables may be huge."""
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
    if any(policy.barred(table, key) for key in [*source.date_keys, source.date_column] if key):
        return preview
    preview.date = max(dates, default=None)
    if charted and source.dated:
        preview.metrics = _metrics(preview.columns.shown, types, source)
    if preview.metrics:
        preview.metric = metric if metric in preview.metrics else preview.metrics[0]
        preview.values = _values(session.execute(_series(source, preview.metric, total, dates), watch))
    return preview


def _metrics(names: list[str], types: dict[str, str], source: ScanSource) -> list[str]:
    """The numeric columns that can be charted. Those named like keys or dates come last."""
    dating = {*source.date_keys, source.date_column}
    numbers = [name for name in names if NUMERIC.fullmatch(types[name]) and name not in dating]
    return sorted(numbers, key=lambda name: bool(NO_METRIC.fullmatch(name)))


def _rows(source: ScanSource, columns: list[str], dates: list[dt.date], ordered: bool) -> str:
    where = f" where {source.picks(dates[-1])}" if dates else ""
    order = f" order by {quoted(source.date_column)} desc" if ordered else ""
    return f"select {', '.join(map(quoted, columns))} from {source.sql}{where}{order} limit {ROWS}"


def _series(source: ScanSource, metric: str, total: str, dates: list[dt.date]) -> str:
    digits = f"regexp_replace({source.day(dates)}, '-', '')" if dates else source.digits
    where = f" where {source.picks_any(dates)}" if dates else ""
    return f"""select digits, cast({total}(metric) as double) as total
from (
  select {digits} as digits, {quoted(metric)} as metric
  from {source.sql}{where}
) dated
where length(digits) = 8 and digits < '{OPEN_YEAR}'
group by digits order by digits desc limit {DATES}"""


def _values(answer: list[tuple]) -> dict[dt.date, float | None]:
    dated = ((periods.date_of({"date": "%Y%m%d"}, {"date": digits}), value) for digits, value in answer)
    return {
        date: value if value is not None and math.isfinite(value) else None for date, value in dated if date
    }
