"""What someone should know before confirming a plan. The page and `rerun` both tell these."""

import datetime as dt
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from apps.base.template_tags import duration
from apps.catalog.models import Table
from apps.etl.models import Edge, Transfer
from apps.runs.models import Plan, Run
from apps.runs.proposals import estimates
from apps.runs.proposals.drafts import Draft
from apps.runs.proposals.proposing import Ask, Proposal
from apps.runs.proposals.survey import Survey
from lineage.graph import distances

LATELY = [dt.timedelta(days) for days in range(7)]  # before a table's newest partition


class Entry(NamedTuple):
    table: str
    detail: str = ""


class Fact(NamedTuple):
    title: str
    entries: list[Entry]
    warns: bool = False


def facts(proposal: Proposal, drafts: Sequence[Draft], ask: Ask) -> list[Fact]:
    runs = [each.run for each in drafts]
    loaded = {write.table for each in drafts if each.spec for write in each.spec.writes}
    found = [
        Fact(
            _("Another scheduler may also load these. Stop it first"),
            _scheduled_elsewhere(runs) + _loaded_elsewhere(proposal.survey, loaded),
            warns=True,
        ),
        Fact(
            _("Rewound while the plan runs. Readers outside Tierline see the earlier date"),
            _rewound(runs),
            warns=True,
        ),
        exports(loaded | {ask.table.name} if ask.table else loaded),
        Fact(_("Read only up to each run's date"), _limited(runs)),
        Fact(_("Read as they are now, since no job loads them"), list(map(Entry, proposal.plan.constants))),
    ]
    return [fact for fact in found if fact.entries]


def exports(tables: Iterable[str]) -> Fact:
    transfers = Transfer.objects.filter(source__name__in=_with_views(tables), target__kind=Table.Kind.EXPORT)
    rows = transfers.values_list("source__name", "target__name", "file", "line").distinct()
    entries = [Entry(source, f"→ {target} ({file}:{line})") for source, target, file, line in rows]
    return Fact(_("Exports that someone must repeat afterwards"), entries, warns=True)


def _with_views(tables: Iterable[str]) -> set[str]:
    """The tables, and the views that show them, through other views too."""
    edges = Edge.objects.filter(target_table__kind=Table.Kind.VIEW).values_list(
        "target_table__name", flat=True
    )
    return set(distances(tables, lambda names: edges.filter(source_table__name__in=names).distinct()))


def time_needed(found: Survey, drafts: Sequence[Draft]) -> str:
    cap = found.warehouse.max_queries
    estimate = estimates.estimate(found.warehouse, drafts, cap)
    if not estimate:
        return _("There is no estimate, as nothing has run here yet.")
    text = _("About {span}, going by past runs, with {cap} at a time.")
    text = text.format(span=duration(estimate.span), cap=cap)
    if estimate.guessed:
        guess = ngettext("{count} step has never run.", "{count} steps have never run.", estimate.guessed)
        return f"{text} {guess.format(count=estimate.guessed)}"
    return text


def _rewound(runs: Sequence[Run]) -> list[Entry]:
    dates = defaultdict(list)
    for run in runs:
        if run.action == Run.Action.RESTORE:
            dates[run.table.name].append(run.date)
    return [
        Entry(name, _("to {date}").format(date=min(filter(None, some))) if all(some) else _("to empty"))
        for name, some in dates.items()
    ]


def _limited(runs: Sequence[Run]) -> list[Entry]:
    pairs = dict.fromkeys((name, run.table.name) for run in runs for name in run.limits)
    return [Entry(name, _("by the job of {table}").format(table=reader)) for name, reader in pairs]


def _scheduled_elsewhere(runs: Sequence[Run]) -> list[Entry]:
    jobs = {run.table.name: run.job for run in runs if run.job}
    return [
        Entry(name, "{flow} · {name} ({file}:{line})".format_map(step))
        for name, job in jobs.items()
        for step in job.scheduled_by
    ]


def _loaded_elsewhere(found: Survey, tables: set[str]) -> list[Entry]:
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
        if date and name in recent:  # a rerun is no sign that the table has changed hands
            earlier = {each for each in recent[name] if each < date and kind == Plan.Kind.LOAD}
            recent[name] -= {date, *earlier}
    text = _("its partition {date} appeared without Tierline")
    return [Entry(name, text.format(date=max(dates))) for name, dates in recent.items() if dates]
