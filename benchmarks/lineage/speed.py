"""Gives the same inserts and schemas to Tierline and to the other tools."""

import json
import subprocess
import sys
from datetime import date
from pathlib import Path

from benchmarks.lineage import rivals
from lineage import periods
from lineage.graph.databases import name_tables
from lineage.graph.scratch import ActionSequence
from lineage.graph.traces import trace
from lineage.model import Edge, Repository, Table
from lineage.repository import read
from lineage.sql import unknowns
from lineage.sql.actions import Action, Kind, read_action
from lineage.sql.parse import SqlParseError
from lineage.sql.source import Call, Source

DAY = date(2024, 3, 1)


def compare(path: Path, python: str | None) -> None:
    """`python` is that of the environment with sqllineage and DataHub."""
    repository = read(path)
    tables = {name: table for name, table in repository.tables.items() if table.ddl and table.columns}
    statements = _inserts(repository, tables)
    schema = {name: [column.name for column in table.columns] for name, table in tables.items()}
    workload = json.dumps({"schema": schema, "statements": statements})
    del repository

    results = {"tierline": rivals.measure(lambda *statement: _edges(tables, *statement), statements)}
    tools = dict.fromkeys(("parsing_alone", "sqlglot_tuned", "sqlglot_lineage"), sys.executable)
    tools |= dict.fromkeys(("datahub", "sqllineage"), python) if python else {}
    for tool, executable in tools.items():
        command = [executable, rivals.__file__, tool]
        done = subprocess.run(command, input=workload, stdout=subprocess.PIPE, text=True, check=True)
        results[tool] = json.loads(done.stdout)

    print(f"{path.name}: {len(statements)} inserts, {sum(len(sql) for sql, _ in statements):,} characters")
    for tool, (seconds, answered) in results.items():
        print(f"  {tool:16} {seconds:7.3f} s {seconds / results['tierline'][0]:6.1f}x  {answered} answered")


def _inserts(repository: Repository, tables: dict[str, Table]) -> list[list[str]]:
    """Each distinct insert whose tables all have DDL, with its database."""
    found = {}
    for job in repository.jobs:
        for statement in job.statements:
            try:
                sql = (
                    statement.sql if unknowns.names_in(statement.sql) else periods.render(statement.sql, DAY)
                )
                action = _action(sql, job.database)
            except SqlParseError:
                continue
            name_tables([action], job.database, {})
            if action.kind is Kind.INSERT and action.reads <= tables.keys() and "${" not in sql:
                found[sql] = [sql, job.database]
    return list(found.values())


def _action(sql: str, database: str) -> Action:
    source = Source.at(sql, "benchmark.sql")
    action = read_action(source, Call(source, "benchmark.sql"))
    action.database = database
    return action


def _edges(tables: dict[str, Table], sql: str, database: str) -> list[Edge]:
    """From text to finished edges, each with its line and expression."""
    action = _action(sql, database)
    names = name_tables([action], database, {})
    trace([ActionSequence([action])], tables, names, [])
    return [edge for edge in action.edges if edge.kind == "direct"]
