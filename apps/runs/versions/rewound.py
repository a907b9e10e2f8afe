"""Rewound tables: an undated table left at an earlier or unknown date has an incident until restored."""

import datetime as dt

from django.db.models import Exists, Max, OuterRef, Q, QuerySet, Subquery

from apps.alerts.incidents import open_incident, resolve_incident
from apps.alerts.models import Incident
from apps.catalog.models import Table
from apps.etl.models import Job
from apps.runs import job_effects
from apps.runs.dependencies import DependencyGraph
from apps.runs.locks import locked
from apps.runs.models import Checkpoint, Plan, Run, RunQuerySet, Takeover, Version
from apps.warehouses.models import Warehouse
from lineage.messages import Message

CAUSE = "rewound:"


def review(warehouse: Warehouse, now: dt.datetime) -> None:
    runs = Run.objects.filter(plan__warehouse=warehouse)
    opened = Incident.objects.filter(cause__startswith=f"{CAUSE}{warehouse.pk}:", resolved_at=None)
    if not opened.exists() and not _away(warehouse):  # the usual case, which needs no lock
        return
    with locked(warehouse):
        causes = set(opened.values_list("cause", flat=True))
        away = {f"{CAUSE}{warehouse.pk}:{table.pk}": table for table in _away(warehouse)}
        for cause in causes - away.keys():
            resolve_incident(cause, now)
        if left := {cause: table for cause, table in away.items() if not _on_its_way(table, runs)}:
            dependencies = DependencyGraph()
            for cause, table in left.items():
                if cause in causes or not _dismissed(cause, table):
                    _open(cause, table, _held_by(table, dependencies), now)


def rewindable(tables: QuerySet[Table]) -> QuerySet[Table]:
    """Those of the tables that are loaded through a date, or have a checkpoint."""
    return tables.filter(Q(loaded_through__isnull=False) | Q(pk__in=Checkpoint.objects.values("table")))


def behind() -> QuerySet[Table]:
    """The tables that are loaded through an earlier date than their latest."""
    later = Version.objects.loaded().filter(table=OuterRef("pk"), date__gt=OuterRef("loaded_through"))
    return Table.objects.filter(
        Exists(later), loaded_through__gt=dt.date.min
    )  # a range, which the index serves


def of_plan(plan: Plan) -> QuerySet[Table]:
    """The plan's tables that are not at their latest date, each with that date as `latest`."""
    restored = plan.runs.filter(action=Run.Action.RESTORE, tries__gt=0).values("table")
    written = Table.objects.filter(writers__in=plan.runs.values("job")).values("pk")
    latest = Version.objects.touched().filter(table=OuterRef("pk")).order_by("-date").values("date")[:1]
    away = Q(pk__in=behind().filter(Q(pk__in=restored) | Q(pk__in=written))) | Q(
        pk__in=restored, loaded_through=None
    )
    return Table.objects.filter(away).annotate(latest=Subquery(latest)).defer("ddl").order_by("name")


def abandoned() -> QuerySet[Table]:
    """The undated tables that lost their job while they were rewound, partly written or stale."""
    versions = Version.objects.loaded().filter(table=OuterRef("pk"))
    jobs = Job.objects.filter(writes=OuterRef("pk"), active=True)
    return rewindable(Table.objects.all()).filter(
        Q(pk__in=behind())
        | Exists(versions.stale().filter(date=OuterRef("loaded_through")))
        | Q(Exists(versions), loaded_through=None),
        ~Exists(jobs),
    )


def unreadable(name: str) -> Message:
    return Message(
        "{table} was being repaired when its job was removed, so nothing may read it. "
        "Import its job again, or take the table over as it is.",
        table=name,
    )


def _away(warehouse: Warehouse) -> list[Table]:
    interrupted = Version.objects.filter(interrupted=True).values_list("table", flat=True)
    restores = Run.objects.filter(action=Run.Action.RESTORE, tries__gt=0).order_by()
    restored = restores.values_list("table", flat=True)
    ran_here = Run.objects.filter(job__writes=OuterRef("pk"), plan__warehouse=warehouse)
    keys = Table.objects.order_by().values_list("pk", flat=True)
    unknown = keys.filter(pk__in={*interrupted, *restored}, loaded_through=None)
    suspects = Table.objects.filter(pk__in={*behind().order_by().values_list("pk", flat=True), *unknown})
    return [
        table for table in suspects.filter(Exists(ran_here)).prefetch_related("writers") if _is_undated(table)
    ]


def _is_undated(table: Table) -> bool:
    jobs = [job.spec for job in table.writers.all() if job.active]
    return table.name in job_effects.undated(*jobs) if jobs else abandoned().filter(pk=table.pk).exists()


def _runs(table: Table) -> RunQuerySet:
    return Run.objects.filter(Q(table=table) | Q(job__in=table.writers.all()))


def _on_its_way(table: Table, runs: RunQuerySet) -> bool:
    """A plan can be held for hours, so only a moving plan is trusted to restore the table."""
    its_own = _runs(table).unfinished()
    awaited = Run.objects.unfinished().filter(dependents__run__plan__in=its_own.values("plan"))
    return runs.filter(Q(plan__in=its_own.values("plan")) | Q(pk__in=awaited)).moving()


def _dismissed(cause: str, table: Table) -> bool:
    """Whether someone resolved it by hand, and no run has touched the table since."""
    last = table.incidents.filter(cause=cause, dismissed=True).first()
    return bool(last and not _runs(table).filter(started_at__gt=last.resolved_at).exists())


def _held_by(table: Table, dependencies: DependencyGraph) -> int | None:
    """The incident that keeps back the table's next run, or that stopped its last plan."""
    runs = _runs(table)
    if coming := runs.unfinished().first():
        return dependencies.incident_behind(coming.pk, {})
    last_plan = runs.order_by("-pk").values("plan")[:1]
    stopped = runs.filter(plan=last_plan).exclude(state=Run.State.SUCCEEDED)
    return stopped.values_list("incident", flat=True).first()


def _open(cause: str, table: Table, held_by: int | None, now: dt.datetime) -> None:
    touched = table.versions.touched()
    latest = touched.aggregate(date=Max("date"))["date"]
    latest = latest or Takeover.objects.filter(table=table).values_list("date", flat=True).first()
    if not latest:  # it never held anything
        return
    if table.loaded_through:
        title = Message(
            "{table} is left rewound to {date}, and should be loaded through {latest}",
            table=table,
            date=table.loaded_through,
            latest=latest,
        )
    else:
        title = Message("{table} is left empty or partly written, and its date is not known", table=table)
    open_incident(cause, table, latest, title, "", now, kind=Incident.Kind.REWOUND, explained_by=held_by)
