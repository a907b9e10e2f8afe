"""The warnings and the time estimate that the preview page and `rerun` show before a plan is confirmed."""

import datetime as dt
from collections import defaultdict
from collections.abc import Iterable, Sequence
from statistics import median
from typing import NamedTuple

from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from apps.base.template_tags import duration
from apps.catalog.models import Table
from apps.etl.models import Edge, Job, Transfer
from apps.runs.forecasts.durations import usual_seconds
from apps.runs.forecasts.timetable import Task, timetable
from apps.runs.models import Plan, Run
from apps.runs.planner import PlanAction
from apps.runs.proposals import checkpoint_costs
from apps.runs.proposals.drafts import DraftRun
from apps.runs.proposals.proposal import Proposal
from apps.runs.proposals.requests import PlanRequest
from apps.runs.proposals.warehouse_state import WarehouseState
from apps.warehouses.models import Warehouse
from lineage.graph.traversal import distances
from lineage.model import ExportMode

LATELY = [dt.timedelta(days) for days in range(7)]  # "recent" is this near a table's newest partition


class FactEntry(NamedTuple):
    table: str
    detail: str = ""


class Fact(NamedTuple):
    title: str
    entries: list[FactEntry]
    warns: bool = False


def facts(proposal: Proposal, drafts: Sequence[DraftRun], request: PlanRequest) -> list[Fact]:
    runs = [each.run for each in drafts]
    loaded = {write.table for each in drafts if each.spec for write in each.spec.writes}
    found = [
        Fact(
            _("Another scheduler may also load these. Stop it first"),
            _by_table(_scheduled_elsewhere(runs) + _loaded_elsewhere(proposal.warehouse_state, loaded)),
            warns=True,
        ),
        Fact(
            _("Rewound while the plan runs. Readers outside Tierline see the earlier date"),
            _rewound(runs),
            warns=True,
        ),
        exports(loaded | {request.table.name} if request.table else loaded),
        *_commands(proposal),
        Fact(
            _("Checkpoints: copied inside the warehouse after each run"),
            [FactEntry(*each) for each in checkpoint_costs.of_plan(proposal.warehouse_state, drafts).items()],
        ),
        Fact(_("Read only up to each run's date"), _filtered(runs)),
        Fact(
            _("Read as they are now, since no job loads them"), list(map(FactEntry, proposal.plan.constants))
        ),
    ]
    return [fact for fact in found if fact.entries]


def absent_tables(proposal: Proposal, drafts: Sequence[DraftRun]) -> set[str]:
    """The tables that the warehouse lacks, and that the plan or its refused part needs."""
    found, refusal = proposal.warehouse_state, proposal.plan.refusal
    wrong = set(refusal.wrong if refusal else ())
    refused = [spec for spec in found.specs.values() if any(write.table in wrong for write in spec.writes)]
    specs = {spec.name: spec for spec in (*refused, *(each.spec for each in drafts if each.spec))}
    return found.absent & {name for spec in specs.values() for name in spec.tables}


def exports(tables: Iterable[str]) -> Fact:
    transfers = Transfer.objects.filter(source__name__in=_with_views(tables), target__kind=Table.Kind.EXPORT)
    ours = Job.objects.internal().filter(definition__exports__0__isnull=False, reads__exports__in=transfers)
    sent = {each.target for job in ours.distinct() for each in job.spec.exports}
    transfers = transfers.exclude(target__name__in=sent)
    rows = transfers.values_list("source__name", "target__name", "file", "line").distinct()
    entries = [FactEntry(source, f"→ {target} ({file}:{line})") for source, target, file, line in rows]
    return Fact(_("Exports that someone must repeat afterwards"), entries, warns=True)


def _commands(proposal: Proposal) -> list[Fact]:
    specs, plan = proposal.warehouse_state.specs, proposal.plan
    steps = [step for step in plan.steps if step.action == PlanAction.RUN and specs[step.name].command_steps]
    upserts = dict.fromkeys(
        FactEntry(each.table, f"→ {each.target}")
        for step in steps
        for each in specs[step.name].exports
        if each.mode is ExportMode.UPSERT
    )
    appends = [
        FactEntry(export.table, f"→ {export.target}, {each.date}")
        for each in plan.pending
        for export in specs[each.job].exports
        if not each.external
    ]
    asking = [
        FactEntry(table, step.approval.say(_))
        for step in steps
        for table in [each.table for each in specs[step.name].imports or specs[step.name].exports]
        if step.approval
    ]
    return [
        Fact(_("Upserts delete nothing, so rows that are gone here stay in the target"), [*upserts], True),
        Fact(_("Exports that append. Each waits until a person has deleted the date's rows"), appends, True),
        Fact(_("These wait for a person's decision"), asking, True),
    ]


def _with_views(tables: Iterable[str]) -> set[str]:
    """The tables, and the views that show them, through other views too."""
    edges = Edge.objects.filter(target_table__kind=Table.Kind.VIEW).values_list(
        "target_table__name", flat=True
    )
    return set(distances(tables, lambda names: edges.filter(source_table__name__in=names).distinct()))


def time_needed(found: WarehouseState, drafts: Sequence[DraftRun]) -> str:
    cap = found.warehouse.max_queries
    estimate = estimate_time(found.warehouse, drafts, cap)
    if not estimate:
        return _("There is no estimate, as nothing has run here yet.")
    text = _("About {span}, going by past runs, with {cap} at a time.")
    text = text.format(span=duration(estimate.span), cap=cap)
    if estimate.guessed:
        guess = ngettext("{count} step has never run.", "{count} steps have never run.", estimate.guessed)
        return f"{text} {guess.format(count=estimate.guessed)}"
    return text


def _rewound(runs: Sequence[Run]) -> list[FactEntry]:
    dates = defaultdict(list)
    for run in runs:
        if run.action == Run.Action.RESTORE:
            dates[run.table.name].append(run.date)
    return [
        FactEntry(name, _("to {date}").format(date=min(filter(None, some))) if all(some) else _("to empty"))
        for name, some in dates.items()
    ]


def _filtered(runs: Sequence[Run]) -> list[FactEntry]:
    pairs = dict.fromkeys((name, run.table.name) for run in runs for name in run.future_filters)
    return [FactEntry(name, _("by the job of {table}").format(table=reader)) for name, reader in pairs]


def _by_table(entries: Iterable[FactEntry]) -> list[FactEntry]:
    """One entry for each table, so that their count is a count of tables."""
    details = defaultdict(list)
    for table, detail in entries:
        details[table].append(detail)
    return [FactEntry(table, "; ".join(some)) for table, some in details.items()]


def _scheduled_elsewhere(runs: Sequence[Run]) -> list[FactEntry]:
    jobs = {run.table.name: run.job for run in runs if run.job}
    return [FactEntry(name, _node(step)) for name, job in jobs.items() for step in job.scheduled_by]


def _node(step: dict) -> str:
    """A crontab line has no flow or name but its place."""
    place = "{file}:{line}".format_map(step)
    names = [each for each in dict.fromkeys([step["flow"], step["name"]]) if each != place]
    return f"{' · '.join(names)} ({place})" if names else place


def _loaded_elsewhere(found: WarehouseState, tables: set[str]) -> list[FactEntry]:
    """The tables with a recent partition that no run made, unless Tierline has loaded a later date since."""
    recent = {}
    for name in sorted(tables):
        if dates := found.partitions.get(name):
            newest = max(dates)
            recent[name] = dates & {newest - back for back in LATELY}
    if not recent:
        return []
    begun = Run.objects.filter(tries__gt=0, date__in=set().union(*recent.values()))
    for name, date, kind in begun.order_by().values_list("job__writes__name", "date", "plan__kind"):
        if date and name in recent:  # a rerun does not show that Tierline now loads the table
            earlier = {each for each in recent[name] if each < date and kind == Plan.Kind.LOAD}
            recent[name] -= {date, *earlier}
    text = _("its partition {date} appeared without Tierline")
    return [FactEntry(name, text.format(date=max(dates))) for name, dates in recent.items() if dates]


class Estimate(NamedTuple):
    span: dt.timedelta
    guessed: int  # how many steps never ran, and are given the median duration


def estimate_time(warehouse: Warehouse, drafts: Sequence[DraftRun], cap: int) -> Estimate | None:
    """None if nothing has run on the warehouse yet."""
    past = usual_seconds(warehouse)
    if not past or not drafts:
        return None
    typical = median(past.values())
    steps = [(each.run.action, each.run.table_id) for each in drafts]
    position = {id(each.run): index for index, each in enumerate(drafts)}  # an unsaved run has no hash
    dependencies = [
        {position[id(run)] for run in (*each.needs, *each.after) if not run.pk} for each in drafts
    ]
    seconds = finish_time([past.get(step, typical) for step in steps], dependencies, cap)
    return Estimate(dt.timedelta(seconds=seconds), sum(step not in past for step in steps))


def finish_time(seconds: Sequence[float], dependencies: Sequence[set[int]], cap: int) -> float:
    """The plan's length, if each step starts after its dependencies and at most `cap` run at once."""
    tasks = dict(enumerate(map(Task, seconds, dependencies)))
    return max((entry.end for entry in timetable(tasks, cap).values()), default=0)
