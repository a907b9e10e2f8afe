"""Keeping the incident of a failed rule open until all that its bad data reached is made again."""

import datetime as dt

from django.db.models import Exists, OuterRef, Q, QuerySet

from apps.alerts.incidents import end_repair, in_turn
from apps.alerts.models import Incident
from apps.alerts.reach import links
from apps.etl.graph import Direction
from apps.runs.models import Plan, Run, Version


def after(run: Run, now: dt.datetime) -> None:
    """Walking the lineage after every run of a large plan would slow it, so that waits for a date's last."""
    if run.plan.runs.filter(date=run.date).moving():
        _note_readers()
    else:
        review(now)


def review(now: dt.datetime) -> None:
    _note_readers()
    for incident in Incident.objects.unresolved().exclude(passed_at=None):
        if _is_repaired(incident):
            end_repair(incident, now)


def _note_readers() -> None:
    """Data that a job has read needs a repair. Data that only held jobs does not."""
    built = Version.objects.loaded().filter(table__writers__reads=OuterRef("table"), date=OuterRef("date"))
    unread = Incident.objects.failing().filter(kind=Incident.Kind.RULE, awaits_repair=False)
    read = unread.filter(Exists(built.exclude(table=OuterRef("table"))))
    if read.exists():
        with in_turn():
            read.update(awaits_repair=True)


def still_stale(incident: Incident) -> QuerySet[Version]:
    """What a plan has yet to make again. A date that was held, and never built, read no bad data."""
    return _downstream(incident).filter(stale_in__isnull=False, date__gte=incident.date)


def _is_repaired(incident: Incident) -> bool:
    if still_stale(incident).exists():
        return False
    if plan := _repair_of(incident):
        # What a rerun was refused, or gave up when it was discarded, is wrong but has no stale mark.
        return not (plan.kind == Plan.Kind.RERUN and (plan.left_wrong or plan.discarded_at))
    # The table was mended outside Tierline, so its readers must have been loaded since.
    built = _downstream(incident).filter(date=incident.date, loaded_at__lt=incident.passed_at)
    return not built.exclude(table=incident.table_id).exists()


def _downstream(incident: Incident) -> QuerySet[Version]:
    tables = links([incident.table_id], Direction.DOWNSTREAM).keys()
    return Version.objects.touched().filter(table__in=tables)


def _repair_of(incident: Incident) -> Plan | None:
    """The latest plan since the failure that was asked to rerun the table's date, or that made it again."""
    table, date = incident.table_id, incident.date
    loads = Run.objects.filter(job__writes=table, date=date, started_at__gt=incident.seen_at)
    asked = Q(table=table, first__lte=date, last__gte=date, started_at__gte=incident.seen_at)
    return Plan.objects.followed().filter(asked | Q(pk__in=loads.values("plan"))).first()
