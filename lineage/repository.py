"""Reads an ETL repository: calls, then statements, tables, edges and jobs."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import networkx

from lineage import coverage, failures
from lineage.commands import RepositoryCommands
from lineage.commands.command_jobs import CommandJobs, Processes
from lineage.commands.effects import mark_shared_targets
from lineage.dimensional.layers import DEFAULT_LAYERS
from lineage.files import Files
from lineage.files.passwords import MASK
from lineage.findings import check, spaces
from lineage.findings.unresolved import one_for_each_file
from lineage.graph.databases import name_tables
from lineage.graph.descriptions import describe, drop_made_up_ddl
from lineage.graph.schema import borrow, declare, set_date_keys
from lineage.graph.scratch import ActionSequence
from lineage.graph.traces import makers_first, trace
from lineage.graph.undeclared import add_mentioned, add_seen
from lineage.jobs.active_jobs import settle
from lineage.jobs.dates import dated_reads, prove_keys
from lineage.jobs.drafts import JobSplitter, moved_tables, stop_faulty
from lineage.jobs.frequency import doubt
from lineage.jobs.nodes import nodes_with_jobs, set_flows
from lineage.model import CommandStep, Edge, Finding, Repository, Step, Table
from lineage.readers.calls import call_sequences
from lineage.readers.registry import run_readers
from lineage.sql.actions import Action
from lineage.sql.session import read_sessions

T = TypeVar("T")
Progress = Callable[[int, int], None]


@dataclass(repr=False)
class Secrets:
    """What only a worker may know: the commands with their passwords, and those passwords."""

    processes: Processes = field(default_factory=dict)
    passwords: set[str] = field(default_factory=set)


def read(
    path: Path | str, database: str = "default", variables: Mapping[str, str] | None = None, **options: Any
) -> Repository:
    """Reads a folder or one file, with the options of `read_files`."""
    return read_files(Files.at(path), database, variables, **options)


def read_files(
    files: Files,
    database: str = "default",
    variables: Mapping[str, str] | None = None,
    *,
    known: Mapping[str, Table] | None = None,
    layers: Mapping[str, Iterable[str]] = DEFAULT_LAYERS,
    progress: Progress = lambda done, total: None,
    commands: bool = False,
    secrets: Secrets | None = None,
) -> Repository:
    """Sessions start in `database`, and `variables` are bound from outside.

    `known` tables stand in where the files use a table and have no DDL for it.
    `progress(done, total)` is called as the work goes on, last with `done == total`.
    With `commands`, a SQL job also runs its script's commands, and a script that must run whole replaces its
    SQL jobs. `secrets` is filled in with what the repository leaves out.
    """

    def read_listed(paths: list[str], failed: list[Finding], progress: Progress) -> Repository:
        given = database, variables or {}, known or {}, layers, commands, secrets
        return _read(files.listing(paths), failed, progress, *given)

    def attempt(paths: list[str]) -> Exception | None:
        progress(0, 100)
        try:
            read_listed(paths, [], lambda done, total: None)
        except Exception as error:
            return error
        return None

    paths, failed = files.paths, list[Finding]()
    while True:
        try:
            return read_listed(paths, failed, progress)
        except Exception as error:
            if attempt([]) or not attempt(paths):  # no file is the cause, as when `progress` raises
                raise
            failed += failures.of_files(paths, error, attempt)
            paths = sorted(set(paths) - {each.file for each in failed})


def _read(
    files: Files,
    failed: list[Finding],
    progress: Progress,
    database: str,
    variables: Mapping[str, str],
    known: Mapping[str, Table],
    layers: Mapping[str, Iterable[str]],
    commands: bool,
    secrets: Secrets | None,
) -> Repository:
    code = run_readers(files, variables, partial(_stage, progress, 0, 40))
    findings = [*code.findings, *failed, *spaces.in_files(files)]
    command_lines = RepositoryCommands(list(code.scripts.values()), files, variables, findings)

    # Calls -> statements
    ways = call_sequences(code.scripts, files, findings)
    sessions = read_sessions([call for calls in ways for call in calls], variables, findings)
    scripts = [
        [action for _ in calls for action in next(sessions)] for calls in _stage(progress, 40, 70, ways)
    ]
    actions = [action for script in scripts for action in script]
    spaces.in_statements(actions)

    # Statements -> tables and edges
    names = name_tables(actions, database.lower(), known)
    sequences = [ActionSequence(script) for script in scripts]
    tables = declare(sequences)
    tables |= borrow(known, tables, actions)
    command_lines.declare(tables, actions, names)
    positions = trace(
        makers_first(sequences, tables), tables, names, findings, partial(_stage, progress, 70, 90)
    )
    undeclared = add_mentioned(tables, sequences)
    used = ((edge.source_table, edge.source_column) for action in actions for edge in action.edges)
    positions.name(tables, actions, [*used, *command_lines.exported_columns()])
    add_seen((tables[name] for name in undeclared), actions)
    set_date_keys(tables, actions)
    command_lines.add_hour_keys(tables)

    # Statements -> jobs
    views = [action for action in actions if _defines_view(action, tables)]
    behind, moved = _behind(views), moved_tables(actions)
    prove_keys(sequences, tables)
    dated = dated_reads(sequences, tables, behind)
    splitters = (JobSplitter(each, tables, behind, moved, dated) for each in sequences)
    versions = [draft for each in splitters for draft in each.drafts()]
    set_flows(versions, code.nodes)
    command_lines.add_to_jobs(tables, actions, versions)
    has_scripts = code.has_scripts
    for draft in versions:
        draft.doubt = doubt(draft, files, code.triggers, has_scripts)
    drafts = settle(versions, tables)
    edges = [edge for view in views for edge in view.edges]
    for draft in drafts:
        edges += _distinct((edge for load in draft.loads for edge in load.edges), draft.job.name)
    findings = one_for_each_file(findings, actions)
    repository = Repository(dict(sorted(tables.items())), [draft.job for draft in drafts], edges, findings)
    repository.schedule = nodes_with_jobs(code.nodes, versions, drafts)
    repository.computed = [value for view in views for value in view.computed]
    for draft in drafts:
        values = (value for load in draft.loads for value in load.computed)
        repository.computed += (replace(value, job=draft.job.name) for value in dict.fromkeys(values))
    command_lines.note_markers(repository.jobs)
    command_lines.add_transfers(repository, actions)

    repository.findings = check(repository, sequences, drafts, known, layers, files.assumed)
    stop_faulty(drafts, repository.findings)
    drop_made_up_ddl(actions)
    describe(repository.tables, code.tables)

    # Commands -> jobs
    operations = command_lines.operations(tables, actions, versions, drafts)
    processes = CommandJobs(repository, code, files, operations, commands).add()
    mark_shared_targets(repository.jobs)
    if secrets:
        secrets.processes = processes
        secrets.passwords = {each for script in code.scripts.values() for each in script.passwords}
    for job in repository.jobs:
        job.steps = [_without_given(step, variables) for step in job.steps]
    every_file = files.listing({*files, *(each.file for each in failed)})
    repository.coverage = coverage.measure(every_file, actions, repository)
    repository.findings.sort(key=lambda each: (each.file, each.line))
    progress(100, 100)
    return repository


def _without_given(step: Step, variables: Mapping[str, str]) -> Step:
    """The variables given from outside are no part of a command: a worker has them in its own environment."""
    if not isinstance(step, CommandStep):
        return step
    given = {name for name, value in variables.items() if step.environment.get(name) in (value, MASK)}
    return replace(step, environment={k: v for k, v in step.environment.items() if k not in given})


def _stage(progress: Progress, start: int, end: int, items: list[T]) -> Iterator[T]:
    """Yields the items, and reports progress from `start` to `end` percent as they are taken."""
    for done, item in enumerate(items):
        progress(start + (end - start) * done // len(items), 100)
        yield item


def _defines_view(action: Action, tables: Mapping[str, Table]) -> bool:
    table = action.definition and action.definition.table
    return bool(table and table.kind == "view" and tables.get(table.name) is table)


def _behind(views: list[Action]) -> dict[str, set[str]]:
    """Everything that each view reads, through other views too."""
    graph = networkx.DiGraph((view.targets[0].table, name) for view in views for name in view.reads)
    return {name: networkx.descendants(graph, name) for name in graph}


def _distinct(edges: Iterable[Edge], job: str) -> list[Edge]:
    """Merges a job's edges that have the same source and target. The first keeps its file and line."""
    first: dict[tuple[str, str, str, str], Edge] = {}
    for edge in edges:
        ends = edge.source_table, edge.source_column, edge.target_table, edge.target_column
        held = first.setdefault(ends, edge)
        if held is not edge:
            first[ends] = replace(
                held,
                counted=held.counted and edge.counted,
                partial=held.partial or edge.partial,
                digest=" ".join(sorted({*held.digest.split(), *edge.digest.split()})),
                paths=tuple(sorted({*held.paths, *edge.paths})) if held.paths and edge.paths else (),
            )
    return [replace(edge, job=job) for edge in first.values()]
