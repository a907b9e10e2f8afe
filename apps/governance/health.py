"""Health scores of tables, from their rules' results and whether they met their SLAs."""

import datetime as dt
import math
from collections import defaultdict
from collections.abc import Callable
from functools import cache

from django.db.models import Count, Max, OuterRef, QuerySet, Subquery
from django.utils.translation import gettext_lazy as _

from apps.base.charts import Chart, Point
from apps.base.dates import as_day
from apps.catalog.models import Table
from apps.checks.measurements.readiness import not_future
from apps.checks.models import Result, Rule
from apps.runs.models import Readiness
from lineage.hours import day_of
from quality import health
from quality.health import Health

Tables = QuerySet[Table] | list[Table]

DAYS = 14
LABELS = {
    "completeness": _("Completeness"),
    "uniqueness": _("Uniqueness"),
    "validity": _("Validity"),
    "consistency": _("Consistency"),
    "timeliness": _("Timeliness"),
}


def scores(tables: QuerySet[Table], date: dt.date) -> dict[int, Health]:
    """The health of each table that has a result or an SLA outcome in that day, by the table's key."""
    found = _scored(*_between(tables, date, date))
    return found.get(date, {})


def trend(tables: QuerySet[Table], last: dt.date) -> Chart:
    """The mean of the checked tables' scores, on each of the dates up to `last`."""
    results, arrivals = _lately(tables, last)
    judged = results.exclude(outcome=Result.Outcome.NOT_EVALUATED)
    checked = dict(
        judged.annotate(day=as_day("date")).values_list("day").annotate(Count("rule__table", distinct=True))
    )
    # Nearly all tables score 100, so only those with a failure are read.
    faulty = {
        *results.filter(outcome__in=Result.FAILING).values_list("rule__table", flat=True),
        *arrivals.filter(on_time=False).values_list("table", flat=True),
    }
    found = _scored(results.filter(rule__table__in=faulty), arrivals.filter(table__in=faulty))

    def mean(date: dt.date) -> float | None:
        lost = sum(100 - each.score for each in found.get(date, {}).values() if each.score is not None)
        return 100 - lost / checked[date] if date in checked else None

    return _chart(mean, last)


def history(table: Table, last: dt.date) -> tuple[Health, Chart]:
    """One table's health for `last`, and its `trend`."""
    found = {date: each[table.pk] for date, each in _scored(*_lately([table], last)).items()}
    return found.get(last, Health()), _chart(lambda date: found.get(date, Health()).score, last)


def last_checked(tables: Tables) -> dt.date | None:
    """The newest date with a result. It is looked up for each rule, as sorting all results is slow."""
    newest = Subquery(
        Result.objects.current()
        .filter(not_future(), rule=OuterRef("pk"))
        .order_by("-date")
        .values("date")[:1]
    )
    last = Rule.objects.filter(table__in=tables).aggregate(last=Max(newest))["last"]
    return day_of(last) if last else None


def _chart(score_on: Callable[[dt.date], float | None], last: dt.date) -> Chart:
    """Scores are rounded down, so that 100 means that nothing failed."""
    found = {date: score_on(date) for date in (last - dt.timedelta(days) for days in range(DAYS))}
    points = [Point(date, score and math.floor(10 * score) / 10) for date, score in found.items()]
    return Chart(str(_("Health score")), points, span=(0, 100))


def _lately(tables: Tables, last: dt.date) -> tuple[QuerySet[Result], QuerySet[Readiness]]:
    return _between(tables, last - dt.timedelta(DAYS - 1), last)


def _between(tables: Tables, *dates: dt.date) -> tuple[QuerySet[Result], QuerySet[Readiness]]:
    return _results(tables).filter(date__within=dates), _arrivals(tables).filter(date__within=dates)


def _results(tables: Tables) -> QuerySet[Result]:
    return Result.objects.current().filter(rule__table__in=tables).order_by()


def _arrivals(tables: Tables) -> QuerySet[Readiness]:
    return Readiness.objects.filter(table__in=tables).exclude(on_time=None).order_by()


def _scored(results: QuerySet[Result], arrivals: QuerySet[Readiness]) -> dict[dt.date, dict[int, Health]]:
    checks: dict[dt.date, dict[int, list[health.Check]]] = defaultdict(lambda: defaultdict(list))
    judged, unevaluated = set(), set()
    rows = results.values_list("date", "rule__table", "rule", "rule__kind", "outcome")
    for date, table, rule, kind, outcome in rows:
        day, dimension = day_of(date), health.DIMENSION_OF[kind]
        if outcome == Result.Outcome.NOT_EVALUATED:
            unevaluated.add((day, table, dimension, rule))
        else:
            judged.add((day, table, dimension, rule))
            checks[day][table].append((dimension, outcome == Result.Outcome.PASSED))
    # An hourly table's rule may judge the whole day in one of its hours.
    for day, table, dimension, _rule in unevaluated - judged:
        checks[day][table].append((dimension, None))
    for date, table, on_time in arrivals.values_list("date", "table", "on_time"):
        checks[day_of(date)][table].append((health.TIMELINESS, bool(on_time)))
    score = cache(health.of_table)  # tables have few different sets of checks
    return {date: {pk: score(tuple(each)) for pk, each in tables.items()} for date, tables in checks.items()}
