"""Follows one client session: its variables, its database, and the statements that cannot be read."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise

from lineage import cache, failures
from lineage.messages import Message
from lineage.model import Finding
from lineage.sql import names, unknowns
from lineage.sql.actions import TEMPORARY_VIEWS, Action, Kind, broken_action, read_action
from lineage.sql.literals import QUOTED
from lineage.sql.other_databases import hive_statements, is_hive
from lineage.sql.parse import SqlParseError
from lineage.sql.source import Call, Source
from lineage.sql.split import split, split_at_openings, without_comments
from lineage.sql.variables import Variables

_START_UP_ONLY = re.compile(r"hive\.(?:root\.logger|log\.|cli\.|metastore\.uris)|spark\.(?!sql\.)")
_END = re.compile(r"!?(?:exit|quit)", re.I)
_ENDS_UNKNOWN = re.compile(rf"{unknowns.PATTERN.pattern}\s*$")
_LOOKS_LIKE_SQL = re.compile(r"(?:create|insert|alter|drop|load|with|from|merge|truncate|use)\s", re.I)


def read_sessions(
    calls: Sequence[Call], outside: Mapping[str, str], findings: list[Finding]
) -> Iterator[list[Action]]:
    """The statements of each call."""
    tasks = [(call, dict(outside)) for call in calls]
    results = cache.each(_session, None, tasks, (call.script for call in calls))
    for call, (actions, found) in zip(calls, results, strict=True):
        findings += found
        for action in actions:
            action.call = call  # and not the cache's copy of it
        yield actions


def _session(_: None, call: Call, outside: Mapping[str, str]) -> tuple[list[Action], list[Finding]]:
    findings: list[Finding] = []
    return list(_follow(call, outside, findings)), findings


def _follow(call: Call, outside: Mapping[str, str], findings: list[Finding]) -> Iterator[Action]:
    variables = Variables(call.variables, outside)
    database = call.database.lower()
    views: frozenset[str] = frozenset()
    statements = split(call.sql)
    if call.standalone:
        statements = hive_statements(statements, call.script)
    for written in [*_options(call), *statements]:
        filled = variables.fill(written)
        for statement in [filled] if filled is written else split(filled):
            if not call.standalone and _END.fullmatch(statement.text.strip()):
                return
            for action in _read(statement, call, findings):
                if action.kind is Kind.USE:
                    database = names.lower(action.name.strip("`"))
                elif action.kind is Kind.SETTING and action.name:
                    variables.set(action.name, action.value)
                action.database = "" if unknowns.names_in(database) else database
                action.unknown_database = "" if action.database else database
                views = _with_views(action, views)
                yield action


def _with_views(action: Action, views: frozenset[str]) -> frozenset[str]:
    """Points the action's names at the temporary views that they mean. Gives the views after it."""
    action.views = views
    action.reads = set(map(action.means, action.reads))
    name = action.targets[0].table if action.targets else ""
    if made := action.definition:
        made.like = action.means(made.like)
        if made.temporary and made.table.kind == "view" and name.startswith("."):
            action.targets[0].table = TEMPORARY_VIEWS + name
            return views | {name}
    elif action.kind is Kind.DROP and name in views:
        action.targets[0].table = action.means(name)
        return views - {name}
    return views


def _options(call: Call) -> Iterator[Source]:
    """What the client's command line sets, as the statements that do the same in any session."""
    if unknowns.names_in(call.database):
        yield Source.at(f"use {call.database}", call.file, call.line)
    for key, value in call.variables.items():
        space, _, name = key.partition(":")
        if space == "hiveconf" and "." in name and not _START_UP_ONLY.match(name):
            yield Source.at(f"set {name}={value}", call.file, call.line)


def _read(statement: Source, call: Call, findings: list[Finding]) -> list[Action]:
    faults: list[Finding] = []
    action = _read_one(statement, call, faults)
    # Shapes that end in free text would swallow the next statement when a semicolon is missing.
    closed = action.query or action.kind is Kind.CREATE
    if (faults or not closed) and "\n" in statement.text and len(parts := split_at_openings(statement)) > 1:
        faults.clear()
        ours = [part for part in parts if not (call.standalone and is_hive(part.text) is False)]
        actions = [_read_one(part, call, faults) for part in ours]
        # Text that is not known may well end with the semicolon.
        unended = [after for part, after in pairwise(parts) if not _ENDS_UNKNOWN.search(part.text)]
        if unended and not faults:
            message = Message("A semicolon is missing before this statement. It is read as if it were there.")
            finding = Finding("missing_semicolon", _severity(call), *unended[0].locate(0), message)
            findings.append(finding)
            for each in actions:
                each.findings.append(finding)
        findings += faults
        return actions
    findings += faults
    return [action]


def _read_one(statement: Source, call: Call, findings: list[Finding]) -> Action:
    try:
        return read_action(statement, call)
    except SqlParseError as error:
        findings.append(_finding(statement, call, error))
        return broken_action(statement, call, error.message)
    except Exception as error:  # a fault of ours must not cost the other statements
        findings.append(failure := failures.of_statement(error, *statement.locate(0)))
        return broken_action(statement, call, failure.message)


def _finding(statement: Source, call: Call, error: SqlParseError) -> Finding:
    place = _place(statement, error.offset)
    if unknown := unknowns.names_in(re.sub(QUOTED, "", without_comments(statement.text), flags=re.S)):
        message = Message(
            "The statement cannot be read without the value of {names}. Give it with --var.",
            names=", ".join(unknown),
        )
        return Finding("unresolved", "info", *place, message)
    if call.standalone and not _LOOKS_LIKE_SQL.match(statement.text):
        return Finding("not_sql", "info", *place, Message("This text is not HiveQL, and is skipped."))
    return Finding("parse_error", "error", *place, error.message)


def _place(statement: Source, offset: int) -> tuple[str, int]:
    """Where the SQL around this offset is written, and not where a word in it was given its value."""
    starts = [origin.offset for origin in statement.origins]
    pieces = [(start, end) for start, end in pairwise([*starts, len(statement.text)]) if start <= offset]
    for start, end in reversed(pieces):
        if re.search(r"\s", statement.text[start:end]):
            return statement.locate(min(offset, end - 1))
    return statement.locate(offset)


def _severity(call: Call) -> str:
    """A file that no script runs is often notes, run a statement at a time."""
    return "info" if call.standalone else "error"
