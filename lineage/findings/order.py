"""Data that flows against the order of the layers, or of the scheduler."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import cache, partial

import networkx

from lineage.dimensional.layers import layer_of
from lineage.findings.usage import TableUsage, place_of, words
from lineage.jobs.drafts import JobDraft
from lineage.messages import Message
from lineage.model import Finding, Job, Node, Read, Repository
from lineage.sql.names import short_name

HABIT = 10  # a direction between two prefixes is intended if this many pairs of tables follow it

_MYSQL = re.compile(r"\bengine\s*=", re.I)


def upward_reads(
    drafts: list[JobDraft], usage: TableUsage, layers: Mapping[str, Iterable[str]]
) -> Iterator[Finding]:
    rank = {layer: index for index, layer in enumerate(layers)}
    if "DIM" in rank and "DWD" in rank:  # dimensions and details are built from each other
        rank["DIM"] = rank["DWD"]

    @cache
    def layer(table: str) -> str | None:
        return None if words(table) & {"tmp", "temp"} else layer_of(table, layers)

    loads = (load for draft in drafts for load in draft.loads)
    flows = {(edge.source_table, edge.target_table, load) for load in loads for edge in load.edges}
    habits = Counter((_prefix(source), _prefix(target)) for source, target in {flow[:2] for flow in flows})
    for source, target, load in flows:
        upper, lower = layer(source), layer(target)
        if not (upper and lower and rank[upper] > rank[lower]):
            continue
        if load.call.standalone and not usage.is_declared(target) and _MYSQL.search(load.call.sql.text):
            continue  # a note for another database
        # A prefix such as `dwb` stands low in one company and high in another. The usual direction tells.
        way = _prefix(source), _prefix(target)
        if habits[way] < HABIT or habits[way] < habits[way[::-1]]:
            message = Message(
                "{table} ({layer}) reads {source} from {above}, a layer above it. Read a lower table, "
                "or move one of the two.",
                table=target,
                layer=lower,
                source=source,
                above=upper,
            )
            yield Finding("layer_order", "warning", *place_of(source, load), message)


def _prefix(table: str) -> str:
    return short_name(table).partition("_")[0]


def missing_dependencies(repository: Repository) -> Iterator[Finding]:
    """Reports nodes that do not wait for their input's writer. The order between flows cannot be seen."""
    jobs = {job.name: job for job in repository.jobs}
    keys = {(name, key) for name, table in repository.tables.items() for key in table.date_keys}
    by_date = {
        (edge.job, edge.source_table)
        for edge in repository.edges
        if edge.kind == "indirect" and (edge.source_table, edge.source_column) in keys
    }
    today = {
        job.name: [read for read in job.reads if _sees_today(read, (job.name, read.table) in by_date)]
        for job in repository.jobs
    }
    flows = defaultdict(list)
    for node in repository.schedule:
        flows[node.flow].append(node)
    for nodes in flows.values():
        yield from _missing_in_flow(nodes, jobs, today)


def _missing_in_flow(
    nodes: list[Node], jobs: Mapping[str, Job], today: Mapping[str, list[Read]]
) -> Iterator[Finding]:
    graph = networkx.DiGraph({node.name: node.depends_on for node in nodes})
    waits_for = cache(partial(networkx.descendants, graph))
    writers: dict[str, list[Node]] = defaultdict(list)
    for node in nodes:
        for table in {write.table for name in node.jobs for write in jobs[name].writes}:
            writers[table].append(node)
    for node in nodes:
        for read in (read for name in node.jobs for read in today[name] if read.table in writers):
            writer, earlier = writers[read.table][0], waits_for(node.name)
            if any(each is node or each.name in earlier for each in writers[read.table]):
                continue
            if read.last is None and node.name in waits_for(writer.name) and _feeds(node, writer, jobs):
                continue  # it reads the table before today's load on purpose, to feed that load
            if not any(_is_sensor(name, read.table) for name in earlier):
                yield _missing(node, read.table, writer)


def _sees_today(read: Read, filters_by_date: bool) -> bool:
    """Whether the read includes the job's date. An unclear date filter may pick yesterday, so it does not."""
    if read.before_write or (filters_by_date and read.first is None and read.last is None):
        return False
    return (read.first or 0) <= 0 <= (read.last or 0)


def _feeds(node: Node, other: Node, jobs: Mapping[str, Job]) -> bool:
    written = {write.table for name in node.jobs for write in jobs[name].writes}
    return any(read.table in written for name in other.jobs for read in jobs[name].reads)


def _is_sensor(node: str, table: str) -> bool:
    """Whether the node is named as one that waits for the table, such as `wait_dwd_orders`."""
    return any(
        node.endswith(f"{verb}_{short_name(table)}") for verb in ("wait", "wait_for", "check", "judge")
    )


def _missing(node: Node, table: str, writer: Node) -> Finding:
    message = Message(
        "{node} reads the same day's {table}, but does not wait for {writer}, which writes it. "
        "Add that dependency.",
        node=node.name.rpartition(":")[2],
        table=table,
        writer=writer.name.rpartition(":")[2],
    )
    return Finding("missing_dependency", "warning", node.file, node.line, message)
