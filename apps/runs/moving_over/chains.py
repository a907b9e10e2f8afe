"""Chains: groups of jobs that move over together. Each active job is in exactly one.

Shared dimensions connect nearly all of a warehouse, so a chain cannot be "everything that is connected".
It begins where unrelated sources meet, and has the jobs that build on nothing later, and the sources
that feed nothing else. No two chains wait for each other, so they can move one at a time.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import networkx as nx
from django.urls import reverse

from apps.base.bulk import among
from apps.etl.models import Job
from apps.runs import job_effects
from lineage.messages import InputError, Message

RunBy = Job.RunBy


class Group(NamedTuple):
    head: int  # the job at which it begins
    jobs: list[int]  # writers before readers


def group(jobs: Sequence[int], links: Iterable[tuple[int, int]], bulk: Set[int] = frozenset()) -> list[Group]:
    """Split the jobs into chains, upstream ones first. A link is a writer and one of its readers.

    The `bulk` jobs import many tables. Each is a chain of its own, or all that follows would be one chain.
    """
    graph: nx.DiGraph = nx.DiGraph()
    graph.add_nodes_from(jobs)
    graph.add_edges_from(links)
    alone = [job for job in jobs if job in bulk and not graph.in_degree(job)]
    graph.remove_nodes_from(alone)
    units = nx.condensation(graph)  # jobs that read each other's tables stay together
    members = {unit: sorted(units.nodes[unit]["members"]) for unit in units}
    order = list(nx.lexicographical_topological_sort(units, key=lambda unit: members[unit][0]))
    heads = _with_own_sources(units, _heads(units, order))
    found: dict[int, list[int]] = {unit: [] for unit in order if heads[unit] == unit}
    for unit in order:
        found[heads[unit]] += members[unit]
    return [*(Group(job, [job]) for job in alone), *(Group(members[e][0], found[e]) for e in found)]


def _heads(units: nx.DiGraph, order: list[int]) -> dict[int, int]:
    """A job joins the chain of one of its inputs, if that chain already builds on those of the others."""
    heads: dict[int, int] = {}
    builds_on: dict[int, set[int]] = {}  # each chain itself, and all that are upstream of it
    for unit in order:
        sources = {heads[each] for each in units.predecessors(unit)}
        heads[unit] = next((each for each in sources if sources <= builds_on[each]), unit)
        if heads[unit] == unit:
            builds_on[unit] = {unit}.union(*(builds_on[each] for each in sources))
    return heads


def _with_own_sources(units: nx.DiGraph, heads: dict[int, int]) -> dict[int, int]:
    """A chain that reads no other, and feeds only one, becomes part of that."""
    feeds = defaultdict(set)
    for writer, reader in units.edges:
        if heads[writer] != heads[reader]:
            feeds[heads[writer]].add(heads[reader])
    fed = set().union(*feeds.values())
    joins = {head: min(some) for head, some in feeds.items() if len(some) == 1 and head not in fed}
    return {unit: joins.get(head, head) for unit, head in heads.items()}


@dataclass
class ChainJob:
    """What the pages need of a job. Reading every definition would be slow."""

    pk: int
    name: str
    runnable: bool
    run_by: str  # external if it is not runnable
    scheduled_by: list[dict]
    writes: list[str] = field(default_factory=list)


@dataclass(eq=False)
class Chain:
    head: ChainJob
    jobs: list[ChainJob]
    inputs: list["Chain"] = field(default_factory=list)
    readers: list["Chain"] = field(default_factory=list)

    def __str__(self) -> str:
        from_head = self.jobs[self.jobs.index(self.head) :]
        return next((job.writes[0] for job in from_head if job.writes), self.head.name)

    @property
    def last_table(self) -> str:
        return next((job.writes[0] for job in reversed(self.jobs) if job.writes), str(self))

    def get_absolute_url(self) -> str:
        return reverse("overview:chain", args=[self.head.pk])

    @property
    def runnable(self) -> list[ChainJob]:
        return [job for job in self.jobs if job.runnable]

    @property
    def job_ids(self) -> list[int]:
        """With those that cannot be run: once made external, they stay so when an import mends them."""
        return [job.pk for job in self.jobs]

    @property
    def offers(self) -> set[str]:
        """Who runs the jobs that could be run by someone else."""
        return {job.run_by for job in self.runnable}

    @property
    def counts(self) -> Counter[str]:
        """How many of its jobs are Tierline's, paused and external."""
        return Counter(job.run_by for job in self.jobs)

    @property
    def can_move(self) -> bool:
        return RunBy.EXTERNAL in self.offers

    @property
    def tables(self) -> list[str]:
        """The tables that Tierline loads, or will once their jobs are resumed."""
        return [name for job in self.jobs if job.run_by != RunBy.EXTERNAL for name in job.writes]

    def mentions(self, text: str) -> bool:
        return any(text in name.lower() for job in self.jobs for name in (job.name, *job.writes))


def chain_of(job: int, chains: list[Chain]) -> Chain | None:
    return next((chain for chain in chains if any(each.pk == job for each in chain.jobs)), None)


def outputs(job: int) -> tuple[str, ...]:
    """What to ask a plan for, to load the chain that has this job."""
    chain = chain_of(job, all_chains())
    jobs = Job.objects.internal().filter(pk__in=among(each.pk for each in chain.jobs)) if chain else ()
    if not jobs:
        raise InputError(Message("Tierline loads nothing of this chain yet."))
    return tuple(name for each in jobs for name in job_effects.outputs(each.spec))


def all_chains() -> list[Chain]:
    rows = Job.objects.filter(active=True).values_list("pk", "name", "runnable", "run_by", "scheduled_by")
    jobs = {
        pk: ChainJob(pk, name, runnable, run_by if runnable else RunBy.EXTERNAL, nodes)
        for pk, name, runnable, run_by, nodes in rows
    }
    for job, table in Job.writes.through.objects.order_by("table__name").values_list("job", "table__name"):
        if job in jobs:
            jobs[job].writes.append(table)
    writers = {table: job.pk for job in jobs.values() for table in job.writes}
    links = [link for link in _links(writers) if link[0] in jobs and link[1] in jobs]
    bulk = set(Job.objects.filter(definition__imports__1__isnull=False).values_list("pk", flat=True))
    chains = [Chain(jobs[head], [jobs[pk] for pk in some]) for head, some in group(list(jobs), links, bulk)]
    position = {job.pk: number for number, chain in enumerate(chains) for job in chain.jobs}
    for earlier, later in sorted({(position[writer], position[reader]) for writer, reader in links}):
        if earlier != later:
            chains[earlier].readers.append(chains[later])
            chains[later].inputs.append(chains[earlier])
    return chains


def _links(writers: Mapping[str, int]) -> Iterator[tuple[Any, Any]]:
    """Each job with one that follows it: by lineage, by the files of an import, or by the old flow."""
    for job, table in Job.reads.through.objects.values_list("job", "table__name"):
        yield writers.get(table), job
    active = Job.objects.filter(active=True).order_by()
    rows = list(active.values_list("pk", "repository", "name", "definition__imports", "definition__after"))
    named = {(repository, name): job for job, repository, name, _imports, _after in rows}
    for job, repository, _name, imports, after in rows:
        yield from ((job, writers.get(each["table"])) for each in imports or ())
        yield from ((named.get((repository, name)), job) for name in after or ())


@dataclass
class SchedulerNode:
    """A node of the old scheduler that runs some of a chain's jobs."""

    flow: str
    name: str
    file: str
    line: int
    chains: list[Chain] = field(default_factory=list)  # the other chains whose jobs it runs
    staying: list[ChainJob] = field(default_factory=list)  # its jobs that stay external if the chain moves

    def __str__(self) -> str:
        return self.name.removeprefix(f"{self.flow}:")

    @property
    def place(self) -> str:
        """Which is also the name of a crontab line."""
        return f"{self.file}:{self.line}"


def scheduler_nodes(chain: Chain, chains: list[Chain]) -> list[SchedulerNode]:
    """The nodes to switch off, or to take the chain out of, before Tierline runs it."""
    nodes = {_key(each): SchedulerNode(**each) for job in chain.runnable for each in job.scheduled_by}
    for other in chains:
        for job in other.jobs:
            for node in filter(None, (nodes.get(_key(each)) for each in job.scheduled_by)):
                if other is not chain and other not in node.chains[-1:]:
                    node.chains.append(other)
                if job.run_by == RunBy.EXTERNAL and not (other is chain and job.runnable):
                    node.staying.append(job)
    return list(nodes.values())


def _key(node: dict) -> tuple[object, ...]:
    return node["flow"], node["name"], node["file"], node["line"]
