"""Repairs: a failed rule's incident stays open until every table that its bad data reached is rebuilt."""

import datetime as dt
from collections import defaultdict

from django.db.models import Exists, OuterRef, Q, QuerySet

from apps.alerts.incidents import end_repair, in_turn
from apps.alerts.models import Incident
from apps.alerts.reach import links
from apps.base.dates import as_business_date, as_day, overlapping
from apps.catalog.models import Table
from apps.etl.graph.traversal import Direction
from apps.runs.models import ExportTask, Plan, Run, Version
from lineage.hours import day_of
from quality.baselines import SPARSE


def after(run: Run, now: dt.datetime) -> None:
    """Call when a run ends. Walking the lineage is slow, so the review waits for the date's last run."""
    if run.plan.runs.filter(date=run.date).moving():
        note_readers()
    else:
        review(now)


def review(now: dt.datetime) -> None:
    note_readers()
    for incident in Incident.objects.unresolved().exclude(passed_at=None):
        if not still_wrong(incident).exists():
            end_repair(incident, now)


def note_readers() -> None:
    """Mark the incidents whose bad data a job has read. Data that only held jobs back needs no repair."""
    unread = Incident.objects.failing().filter(kind=Incident.Kind.RULE, awaits_repair=False)
    if not unread.exists():  # every run ends here, and the query below is slow to build
        return
    same = Q(date=OuterRef("date")) | Q(date=as_business_date(as_day(OuterRef("date"))))  # or an hour's day
    same |= Q(table__period__in=SPARSE, date__gte=OuterRef("date"))
    built = Version.objects.loaded().filter(same, table__writers__reads=OuterRef("table"))
    sent = Version.objects.loaded().filter(table__imports__source=OuterRef("table"), date=OuterRef("date"))
    to_send = ExportTask.objects.filter(job__reads=OuterRef("table"), date__gte=OuterRef("date"))
    read = unread.filter(Exists(built.exclude(table=OuterRef("table"))) | Exists(sent) | Exists(to_send))
    if read.exists():
        with in_turn():
            read.update(awaits_repair=True)


def still_stale(incident: Incident) -> QuerySet[Version]:
    """The versions that a plan has yet to rebuild, without dates that were held and never built."""
    return _stale(incident, _reached(incident.table_id))


def still_wrong(incident: Incident) -> QuerySet[Table]:
    """The tables that still have the bad data. One with no active job is never rebuilt, so is left out.

    An export's target has it until the date is exported again, or a person ticks that off.
    """
    reached = _reached(incident.table_id)
    stale = _stale(incident, reached).values_list("table", flat=True)
    wrong = {*stale, *_unplanned(incident, reached)}
    marked = Version.objects.stale().filter(table__in=reached, date__gte=incident.date)
    asked = ExportTask.objects.filter(job__reads__exports__target=OuterRef("table"), date=OuterRef("date"))
    targets = Q(pk__in=wrong) | Q(pk__in=marked.filter(Exists(asked)).values("table"))
    exported = Q(kind=Table.Kind.EXPORT, imports__source__readers__active=True)
    return Table.objects.filter(Q(pk__in=wrong, writers__active=True) | (targets & exported)).distinct()


def _reached(table: int) -> set[int]:
    return set(links([table], Direction.DOWNSTREAM))


def _stale(incident: Incident, tables: set[int]) -> QuerySet[Version]:
    return Version.objects.touched().filter(table__in=tables, stale_in__isnull=False, date__gte=incident.date)


def _unplanned(incident: Incident, reached: set[int]) -> set[int]:
    """The tables that read the bad data, and that no plan has marked stale."""
    readers = reached - {incident.table_id}
    before = Version.objects.filter(
        _covering(incident.date), table__in=readers, loaded_at__lt=incident.passed_at
    )
    wrong = set(before.values_list("table", flat=True))
    for number, plan in enumerate(_repairs(incident, readers)):
        if plan.kind == Plan.Kind.RERUN:
            taken_on = _reached(plan.table_id) if plan.table_id in readers else reached
            wrong = (wrong - taken_on) | (_left_by(plan, incident.date) & taken_on)
        elif number == 0:  # a later load only continues the first plan's work
            wrong = set()
    return wrong


def _covering(date: dt.date) -> Q:
    """A filter for the versions whose hour, day, week or month shares time with this date."""
    found = Q(date__within=(date, date)) | Q(date=day_of(date))
    by_date = defaultdict(list)
    for table in Table.objects.filter(period__in=SPARSE).only("period", "fires_on"):
        by_date[table.next_due(date)].append(table.pk)
    return Q(found, *(Q(table__in=tables, date=due) for due, tables in by_date.items()), _connector=Q.OR)


def _repairs(incident: Incident, readers: set[int]) -> QuerySet[Plan]:
    """The plans that reran or loaded the date since the rule failed, or reran a reader since it passed."""
    table, date = incident.table_id, incident.date
    loads = Run.objects.filter(job__writes=table, date=date, started_at__gt=incident.seen_at)
    asked = Q(table=table, started_at__gte=incident.seen_at)
    asked |= Q(table__in=readers, started_at__gte=incident.passed_at)
    found = (asked & overlapping(date)) | Q(pk__in=loads.values("plan"))
    return Plan.objects.internal().filter(found).order_by("pk")


def _left_by(plan: Plan, date: dt.date) -> set[int]:
    """The tables that a rerun left out, by refusal or discard, and that nothing has rebuilt since."""
    since = Version.objects.filter(table=OuterRef("pk"), loaded_at__gt=plan.started_at)
    left = Q(~Exists(since.filter(_covering(date))), name__in=plan.left_wrong)
    if plan.discarded_at:
        left |= Q(~Exists(since), pk__in=plan.runs.filter(state=Run.State.CANCELLED).values("table"))
    return set(Table.objects.filter(left).values_list("pk", flat=True))
