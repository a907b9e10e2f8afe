"""Comparisons with exports. An export runs after its table's load, so they are made some hours later."""

import datetime as dt
from collections import defaultdict

from apps.catalog.models import Table
from apps.checks import errands
from apps.checks.models import Errand, Result
from apps.checks.readiness import EXPORT_FOLLOWS

EXPORT_TIME = dt.timedelta(hours=12)  # long enough for the export, and before the next night's load
GIVE_UP = dt.timedelta(days=3)


def due(now: dt.datetime) -> list[Result]:
    """The results that wait for an export which has had time to run."""
    results = Result.objects.current().filter(
        outcome=Result.Outcome.NOT_EVALUATED,
        rule__other__kind=Table.Kind.EXPORT,
        checked_at__range=(now - GIVE_UP, now - EXPORT_TIME),
    )
    results = results.select_related("rule__table").order_by("date", "rule_id")
    return [each for each in results if each.message.template == EXPORT_FOLLOWS.template]


def ask_for_comparisons(now: dt.datetime) -> None:
    """One errand for a table and date. If it gives no verdict, the next comes once it is forgotten."""
    waiting: dict[tuple[Table, dt.date], list[Result]] = defaultdict(list)
    for result in due(now):
        waiting[result.rule.table, result.date].append(result)
    for (table, date), results in waiting.items():
        question = {"date": date.isoformat(), "rules": [result.rule_id for result in results]}
        since = min(result.checked_at for result in results) + EXPORT_TIME
        if not table.errands.filter(question=question, asked_at__gte=since).exists():
            errands.ask(Errand.Kind.CHECK, table, question, now)
