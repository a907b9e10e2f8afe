"""Why a rule cannot be measured for a date: a table is still to be loaded for it, or has moved on."""

import datetime as dt
from collections.abc import Collection

from django.db.models.functions import TruncDate
from django.utils import timezone

from apps.catalog.models import Table
from apps.checks import queries
from apps.checks.models import Result, Rule
from lineage.messages import Message
from quality.sources import Source

EXPORT_FOLLOWS = Message("The export to {table} follows this load. Check again once it has run.")


def stands_elsewhere(table: Table, date: dt.date) -> Message | None:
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
    return None if loaded_through == date else standing(table, loaded_through)


def standing(table: Table, date: dt.date) -> Message:
    return Message("{table} has no dates of its own, and stands at {date}.", table=table.name, date=date)


def waits(rule: Rule, date: dt.date, awaited: Collection[str]) -> Message | None:
    """Why the rule is put off, if it is. Waiting must not let held jobs through, or resolve an incident."""
    needed = rule.reads.all() if rule.kind == "sql" else filter(None, [rule.other])
    table = next((each for each in needed if each.name in awaited), None)
    if not table or rule.results.failing().filter(date=date).exists():
        return None
    if table.kind == Table.Kind.EXPORT:  # even if blocking, or it would hold the very export that it needs
        return Message(EXPORT_FOLLOWS.template, table=table)
    return None if rule.blocking else Message("{table} is not loaded yet.", table=table)


def other_has_moved_on(rule: Rule, date: dt.date, here: Source, there: Source) -> Message | None:
    """Why the other table can no longer be counted for the date, if it cannot."""
    other = rule.other
    if not other or not other.outside:
        return stands_elsewhere(other, date) if other and not there.dated else None
    if queries.takes_date(rule.definition.other_where):
        return None
    later = Result.objects.filter(rule_id=rule.pk, date__gt=date, date__lte=TruncDate("checked_at"))
    if any(date < day <= timezone.localdate() for day in here.listed) or later.exclude(count=None).exists():
        return Message(
            "{table} has moved on since {date}, and the rule's filter has no date.", table=other, date=date
        )
    return None
