"""What an open incident's page tells on-call to do."""

from typing import NamedTuple
from urllib.parse import urlencode

from django.db.models import Q, QuerySet
from django.urls import reverse
from django.utils.translation import gettext as _

from apps.alerts.models import Incident
from apps.runs import plans
from apps.runs.commands import routes
from apps.runs.executor import orphaned_queries
from apps.runs.models import ExportTask, Plan, Run, Version
from apps.runs.schedules import scheduled_runs
from apps.runs.versions import repairs
from lineage.hours import day_of

NAMED = 5  # the most tables that advice names


class Button(NamedTuple):
    label: str
    address: str
    runs: bool = True  # it needs the permission to run


class NextSteps(NamedTuple):
    advice: str
    main: Button | None = None
    others: tuple[Button, ...] = ()


def next_steps(incident: Incident, running: bool) -> NextSteps:
    """`running` says whether a rerun of its table and date is under way."""
    match incident.cause.partition(":")[0]:
        case "upgrade":
            advice = _("Each stopped job's page says what to do. Then resolve this incident.")
            return NextSteps(advice, Button(_("Open the jobs"), reverse("overview:jobs"), runs=False))
        case "import":
            advice = _(
                "Someone who may change SQL must open the import and deal with it. Until then the "
                "previous version runs."
            )
            address = reverse("etl:import", args=[incident.cause.split(":")[1]])
            return NextSteps(advice, Button(_("Open the import"), address, runs=False))
        case "poll":
            advice = _("Tierline keeps trying. An admin can correct the address or the credentials.")
            return NextSteps(
                advice, Button(_("Open the branches"), reverse("etl:new_git_source"), runs=False)
            )
        case "drift":
            advice = _("The table's page says what to change and where. A steward can also accept the drift.")
            address = f"{incident.table.get_absolute_url()}#stored"
            return NextSteps(advice, Button(_("See what to change"), address, runs=False))
        case "orphan":
            return _for_orphan(incident)
        case "approval" | "undeployed":
            return _for_command(incident)
        case "export":
            return _for_exports()
        case "backup":
            advice = _(
                "Tierline keeps trying to restore it. Mend what the evidence names. If that cannot be done, "
                "a steward can open the backup and give it up."
            )
            address = reverse("runs:checkpoints") + "#backups"
            return NextSteps(advice, Button(_("Open the backup"), address, runs=False))
    if incident.kind == Incident.Kind.SCHEDULE:
        return _for_schedule(incident)
    if incident.kind == Incident.Kind.LATE:
        return _for_late_data(incident)
    rerun = _for_table(_("Rerun…"), "runs:rerun", incident)
    if running:
        return NextSteps(_("A rerun is under way."), others=(rerun,))
    if incident.repairing:
        return _for_repair(incident, rerun)
    if plan := _stopped_plan(incident):
        return _resume(plan, _for_stopped_plan(incident), rerun)
    if incident.kind == Incident.Kind.UNREADY and _is_loading(incident):
        advice = _(
            "Its load is under way, and a rerun would not speed it up. "
            "Cancel other plans to free slots, or tell those who read it."
        )
        address = f"{reverse('runs:day')}?date={incident.date}"
        return NextSteps(advice, Button(_("Open the runs"), address, runs=False), (rerun,))
    return _for_own_fault(incident, rerun)


def _for_stopped_plan(incident: Incident) -> str:
    if incident.outage_id:
        return _("Bring the warehouse back, or have an admin correct its address. Then resume the plan.")
    if incident.kind == Incident.Kind.RUN:
        return _("Mend what the evidence names, then resume the plan. You see it before anything runs.")
    return _(
        "Its plan has stopped. Resume it to bring the table up to date. You see it before anything runs."
    )


def _for_own_fault(incident: Incident, rerun: Button) -> NextSteps:
    runs = Button(_("Open the runs"), f"{reverse('runs:day')}?date={day_of(incident.date)}", runs=False)
    match incident.kind:
        case Incident.Kind.RULE:
            advice = _(
                "If the data is wrong, correct its source or its job, then rerun. If the rule is wrong, "
                "a steward can open it below and edit it. You see the plan before anything runs."
            )
        case Incident.Kind.CHECK:
            advice = _(
                "The data may be fine. Mend what the error below names, then open the rule and press "
                "“Check now”."
            )
            return NextSteps(advice, others=(rerun,))
        case Incident.Kind.UNREADY:
            advice = _("The day's runs show what this table waits for. If it is in no plan, load the date.")
            return NextSteps(advice, runs, (_load(incident), rerun))
        case Incident.Kind.REWOUND if run := incident.table.runs.unfinished().first():
            advice = _("Its plan brings it forward, but is not moving. See there what it waits for.")
            return NextSteps(
                advice, Button(_("Open the plan"), run.plan.get_absolute_url(), runs=False), (rerun,)
            )
        case Incident.Kind.REWOUND:
            advice = _("Rerun it to bring it up to date. You see the plan before anything runs.")
        case _:
            advice = _("Mend what the evidence names, then rerun. You see the plan before anything runs.")
    return NextSteps(advice, rerun)


def _for_orphan(incident: Incident) -> NextSteps:
    advice = _("Nothing writes to the table until the query is known to have ended.")
    if orphan := orphaned_queries.of_incident(incident):
        return NextSteps(advice, Button(_("Check the query…"), orphan.attempt.run.get_absolute_url()))
    return NextSteps(advice)


def _for_command(incident: Incident) -> NextSteps:
    held = incident.runs.filter(state=Run.State.HELD)
    run = held.exclude(job=None).first() or held.first()
    if run and run.job and incident.cause.startswith(routes.CAUSE):
        advice = _(
            "Put the job's files on a worker, as the evidence says. Its runs then go on by themselves."
        )
        return NextSteps(
            advice, Button(_("See the files"), run.job.get_absolute_url() + "#command", runs=False)
        )
    run = incident.table.runs.filter(date=incident.date, state__in=Run.STARTABLE).last() or run
    button = Button(_("Decide…"), run.get_absolute_url()) if run else None
    return NextSteps(_("A command cannot be undone, so it waits until a person agrees."), button)


def _for_exports() -> NextSteps:
    advice = _("An export's target still has the old rows, and waits for a person.")
    return NextSteps(
        advice, Button(_("Open the exports to repeat"), reverse("runs:export_tasks"), runs=False)
    )


def _for_schedule(incident: Incident) -> NextSteps:
    warehouse = incident.warehouse or incident.table.find_warehouse()
    paused = scheduled_runs.cancelled_plan(incident.warehouse) if incident.warehouse else _paused_on(incident)
    if paused:
        return _resume(paused, _("The schedule goes on once this plan is resumed or discarded."))
    address = warehouse and reverse("runs:schedule", args=[warehouse.name])
    advice = _("Mend what the evidence names. The schedule tries again by itself.")
    return NextSteps(advice, Button(_("Open the schedule"), address, runs=False) if address else None)


def _for_late_data(incident: Incident) -> NextSteps:
    group = Incident.objects.filter(Q(pk=incident.pk) | Q(explained_by=incident)).unresolved().of_tables()
    skip = () if incident.warehouse_id else (_for_table(_("Skip…"), "runs:skip", incident),)
    if Run.objects.filter(incident__in=group, state=Run.State.HELD).exists():
        return NextSteps(
            _(
                "The data is overdue, so ask whoever sends it. Held runs go on by themselves when it "
                "arrives. If it never will, skip the date."
            ),
            others=skip,
        )
    tables = group.values("table")
    waiting = Version.objects.filter(Q(table__in=tables) | Q(table__writers__reads__in=tables))
    plan = _plan_of(waiting.filter(date=incident.date))
    if plan and (progress := plans.progress(plan)).stopped:
        return _resume(plan, _("Its plan has stopped, so nothing loads the data until you resume it."), *skip)
    if plan and progress.unfinished:
        return NextSteps(_("Its plan goes on by itself when the data arrives."), others=skip)
    return NextSteps(
        _("No run waits for the data. Load the date when it has arrived."), _load(incident), skip
    )


def _for_repair(incident: Incident, rerun: Button) -> NextSteps:
    advice = _("Its rules pass now, but tables that read the bad data are still wrong.")
    plan = _plan_of(repairs.still_stale(incident))
    if plan and (progress := plans.progress(plan)).stopped:
        return _resume(plan, advice, rerun)
    if plan and progress.unfinished:
        return NextSteps(advice, Button(_("Open the plan"), plan.get_absolute_url(), runs=False), (rerun,))
    if ExportTask.objects.filter(job__reads__exports__target__in=repairs.still_wrong(incident)).exists():
        return _for_exports()
    tables = [table.name for table in repairs.still_wrong(incident)[: NAMED + 1]]
    if not tables:
        return NextSteps(_("All that it reached is repaired."))
    names = ", ".join(tables[:NAMED]) + ("…" if tables[NAMED:] else "")
    left = _("No plan is repairing {tables}. Rerun, or mend them yourself and resolve this by hand.")
    return NextSteps(f"{advice} {left.format(tables=names)}", rerun)


def _stopped_plan(incident: Incident) -> Plan | None:
    """The plan to resume, if one that stopped is the cause of the incident."""
    if incident.kind == Incident.Kind.UNREADY:
        return _paused_on(incident)
    if incident.kind == Incident.Kind.REWOUND:
        runs = incident.table.runs.all()
    else:
        runs = Run.objects.filter(incident=incident, state=Run.State.FAILED)
    last = runs.select_related("plan").last()
    return last.plan if last and plans.progress(last.plan).stopped else None


def _is_loading(incident: Incident) -> bool:
    run = Run.objects.unfinished().filter(job__writes=incident.table, date=incident.date).last()
    return bool(run and plans.progress(run.plan).state == "running")


def _paused_on(incident: Incident) -> Plan | None:
    plan = _plan_of(incident.table.versions.all())
    return plan if plan and plan.paused else None


def _plan_of(versions: QuerySet[Version]) -> Plan | None:
    """The latest plan that has yet to make one of these."""
    return Plan.objects.internal().filter(pk__in=versions.values("stale_in")).first()


def _resume(plan: Plan, advice: str, *others: Button) -> NextSteps:
    resume = Button(_("Resume the plan…"), reverse("runs:resume", args=[plan.pk]))
    discard = Button(_("Discard…"), reverse("runs:discard_plan", args=[plan.pk]))
    return NextSteps(advice, resume, (*others, discard))


def _load(incident: Incident) -> Button:
    return Button(_("Load…"), f"{reverse('runs:load')}?date={incident.date}")


def _for_table(label: str, view: str, incident: Incident) -> Button:
    return Button(
        label, f"{reverse(view)}?{urlencode({'table': incident.table.name, 'date': incident.date})}"
    )
