"""Why a rule cannot be measured for a date: a table is still to be loaded for it, or has moved on."""

import datetime as dt
from collections.abc import Collection

from django.db.models import Q
from django.db.models.functions import TruncDate
from django.utils import timezone

from apps.catalog.models import Table
from apps.checks.models import Result, Rule
from apps.checks.rules import user_sql
from lineage.messages import InputError, Message
from quality.sql.sources import ScanSource

EXPORT_FOLLOWS = Message("The export to {table} follows this load. Check again once it has run.")

FIRST_DATE = dt.date(1970, 1, 1)

EXPORT_TIME = dt.timedelta(hours=12)  # long enough for the export, and before the next night's load
GIVE_UP = dt.timedelta(days=3)


def check_date(date: dt.date) -> None:
    if date > timezone.localdate():
        raise InputError(Message("{date} is in the future.", date=date))
    if date < FIRST_DATE:
        raise InputError(Message("{date} is before 1970.", date=date))


def not_future() -> Q:
    """Filters results. Earlier versions checked any date, and such a result must not count as the latest."""
    return Q(date__lte=timezone.localdate())


def likely_date(table: Table) -> dt.date:
    """The date that people most likely mean, without asking the warehouse."""
    return table.loaded_through or timezone.localdate() - dt.timedelta(1)


def why_not_at_date(table: Table, date: dt.date) -> Message | None:
    """Why an undated table's rows are not those of this date, if they are not."""
    loaded_through = table.loaded_through
    if not loaded_through:
        measured = Result.objects.filter(rule__table__name=table.name, rows__isnull=False)
        if measured.filter(stood_at__isnull=False).exists():
            return Message("{table} is being written, or its last load failed.", table=table.name)
        # Something else loads it. Take the caller's word for the date, unless a later one was seen already.
        # A date still in the future when it was checked is a slip of the finger, and proves nothing.
        later = measured.filter(date__gt=date, date__lte=TruncDate("checked_at")).first()
        loaded_through = later.date if later else date
    return None if loaded_through == date else loaded_through_message(table, loaded_through)


def loaded_through_message(table: Table, date: dt.date) -> Message:
    return Message("{table} has no dates of its own, and stands at {date}.", table=table.name, date=date)


def why_postponed(rule: Rule, date: dt.date, awaited: Collection[str]) -> Message | None:
    """Why the rule is put off, if it is. Waiting must not let held jobs through, or resolve an incident."""
    needed = rule.reads.all() if rule.kind == "sql" else filter(None, [rule.other])
    table = next((each for each in needed if each.name in awaited), None)
    if not table or rule.results.failing().filter(date=date).exists():
        return None
    if table.kind == Table.Kind.EXPORT:  # even if blocking, or it would hold the very export that it needs
        return Message(EXPORT_FOLLOWS.template, table=table)
    return None if rule.blocking else Message("{table} is not loaded yet.", table=table)


def why_other_is_past(rule: Rule, date: dt.date, here: ScanSource, there: ScanSource) -> Message | None:
    """Why the other table can no longer be counted for the date, if it cannot."""
    other = rule.other
    if not other or not other.outside:
        return why_not_at_date(other, date) if other and not there.dated else None
    if user_sql.takes_date(rule.definition.other_where):
        return None
    later = Result.objects.filter(rule_id=rule.pk, date__gt=date, date__lte=TruncDate("checked_at"))
    if any(date < day <= timezone.localdate() for day in here.listed) or later.exclude(count=None).exists():
        return Message(
            "{table} has moved on since {date}, and the rule's filter has no date.", table=other, date=date
        )
    return None


def due_export_comparisons(now: dt.datetime) -> list[Result]:
    """The results that wait for an export which has had time to run."""
    results = Result.objects.current().filter(
        outcome=Result.Outcome.NOT_EVALUATED,
        rule__other__kind=Table.Kind.EXPORT,
        checked_at__range=(now - GIVE_UP, now - EXPORT_TIME),
    )
    results = results.select_related("rule__table").order_by("date", "rule_id")
    return [each for each in results if each.message.template == EXPORT_FOLLOWS.template]
