"""The incidents of failing rules: one for each table and date, open until all its rules pass."""

import datetime as dt
from collections.abc import Iterable

from apps.alerts.incidents import PASSED, open_incident, outage_title, resolve_incident
from apps.alerts.models import Incident
from apps.catalog.models import Table
from apps.checks.models import Result, Rule
from lineage.messages import Message


def update_incidents(table: Table, dates: Iterable[dt.date], now: dt.datetime) -> None:
    """Open, update or resolve the table's incident for each date. It is open while any rule fails."""
    for date in sorted(dates):
        cause = f"rules:{table.pk}:{date}"
        results = Result.objects.filter(rule__table=table, date=date)
        holds = results.holding().exists()
        # A failure that someone resolved by hand opens no incident, until it is checked again.
        if holds or results.failing().exclude(incident__dismissed=True).exists():
            failing = list(results.failing().select_related("rule").order_by("-rule__blocking", "rule_id"))
            results.failing().update(incident=_open(cause, table, failing, holds, now))
        elif incident := Incident.objects.failing().filter(cause=cause).first():
            resolve_incident(cause, now, _ending(incident))


def _open(cause: str, table: Table, failing: list[Result], holds: bool, now: dt.datetime) -> Incident:
    first = failing[0]
    outage = table.find_warehouse() if all(result.unreachable for result in failing) else None
    measured = any(result.outcome == Result.Outcome.FAILED for result in failing)
    return open_incident(
        cause,
        table,
        first.date,
        outage_title(outage) if outage else _title(table, failing),
        "",  # each result shows its own evidence, to those who may see it
        now,
        kind=Incident.Kind.RULE if measured else Incident.Kind.CHECK,
        severity=Incident.Severity.CRITICAL if first.rule.blocking else Incident.Severity.WARNING,
        rules=[result.rule_id for result in failing],
        holds=holds,
        outage=outage,
    )


def _ending(incident: Incident) -> Message:
    """How the incident ended. It counts as repaired only if the data changed, and not just the rule."""
    if not Rule.objects.filter(pk__in=incident.rules).exists():
        return Message("Closed: the failing rule was deleted, and nothing was repaired")
    results = list(Result.objects.filter(incident=incident, rule__in=incident.rules).order_by("pk"))
    failed = {result.rule_id: result for result in results if result.outcome in Result.FAILING}
    for passed in (result for result in results if not result.replaced_at and result.rule_id in failed):
        before = failed[passed.rule_id]
        other_rows = (passed.count, passed.rows) != (before.count, before.rows)
        if not before.measured or (passed.counted == before.counted and other_rows):
            return PASSED
    return Message("Resolved: the rule, or what it compares with, has changed")


def _title(table: Table, failing: list[Result]) -> Message:
    first, facts = failing[0], {"table": table.name, "rule": failing[0].rule.quoted_name}
    if len(failing) > 1:
        return Message("{table} failed the rule “{rule}” and {more} more", more=len(failing) - 1, **facts)
    if first.outcome == Result.Outcome.ERROR:
        return Message("The rule “{rule}” could not be checked on {table}", **facts)
    return Message("{table} failed the rule “{rule}”", **facts)
