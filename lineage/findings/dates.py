"""Dates that are not what their author meant: unquoted, or taken from the clock."""

import re
from collections.abc import Iterator, Mapping

from sqlglot import exp

from lineage import cache, periods
from lineage.messages import Message
from lineage.model import Finding, Table
from lineage.sql.actions import Action, Target
from lineage.sql.literals import QUOTED
from lineage.sql.query import Query
from lineage.sql.split import COMMENT

CLOCK = re.compile(r"\bcurrent_(?:date|timestamp)\b|\b(?:now|unix_timestamp|curdate)\s*\(\s*\)", re.I)

_DATE = rf"{periods.PLACEHOLDER.pattern}|(?:19|20|99)\d\d-\d\d-\d\d"
_BARE_DATE = re.compile(
    r"(?=[-'\"`/$129])"  # only for speed
    rf"(?:{QUOTED}|{COMMENT}|(?<![\w.}}])(?P<date>{_DATE})(?![\w$]))",
    re.S,
)
_BARE_CLOCK = re.compile(rf"{QUOTED}|{COMMENT}|(?P<clock>{CLOCK.pattern})", re.I | re.S)
_DAY_COLUMN = re.compile(r"dt|pt|ds|day|date|(?:stat|stats|biz|data|report|event|cur|count)_?(?:dt|date|day)")
_CONDITIONS = (exp.Where, exp.Join, exp.Having, exp.Qualify, exp.Partition)
_MEASURES = (exp.Predicate, exp.DateDiff, exp.MonthsBetween, exp.Sub)


def is_day_column(name: str) -> bool:
    """Whether the name is that of the day which a row describes, unlike `etl_date`."""
    return bool(_DAY_COLUMN.fullmatch(name))


def unquoted_dates(action: Action) -> Iterator[Finding]:
    """Reports dates with no quotes, which Hive subtracts. `20240331` is a valid number, so it passes."""
    if not action.targets or not (action.query or action.targets[0].partition):
        return
    for found in _BARE_DATE.finditer(action.source.text):
        date = found["date"]
        if date and "-" in (periods.parse(date).format.replace("%-", "%") if "$" in date else date):
            message = Message(
                "The date {date} in the load of {table} has no quotes, so it is read as a subtraction. "
                "Put it in single quotes.",
                date=date,
                table=action.targets[0].table,
            )
            # The date's own text is located where its variable is set, so use the character before it.
            place = action.source.locate(found.start() - 1)
            yield Finding("unquoted_date", "warning", *place, message)


def wall_clock(actions: list[Action], tables: Mapping[str, Table]) -> Iterator[Finding]:
    """Reports SQL whose rows or dates depend on the clock. A plain load time stamp is not reported."""
    loads = [
        each
        for each in actions
        if each.query and each.loads and each.targets and _names_clock(each.source.text)
    ]
    tasks = [(each.query, each.targets[0]) for each in loads]
    return filter(None, cache.each(_wall_clock, tables, tasks, (each.call.script for each in loads)))


def _names_clock(sql: str) -> bool:
    lower = sql.casefold()
    return any(word in lower for word in ("current_", "now", "unix_", "curdate")) and bool(CLOCK.search(sql))


def _wall_clock(tables: Mapping[str, Table], query: Query, target: Target) -> Finding | None:
    calls = [found for found in _BARE_CLOCK.finditer(query.source.text) if found["clock"]]
    table = tables.get(target.table)
    uses = (node for node in query.tree.dfs() if _is_clock(node) and _matters(node, query, target, table))
    if not (calls and (use := next(uses, None))):
        return None
    offset = _offset_near(use)
    call = min(calls, key=lambda found: abs(found.start() - offset))
    message = Message(
        "The load of {table} depends on {clock}, so a rerun for an earlier date gives other rows. "
        "Use the job's date instead.",
        table=target.table,
        clock=call[0].lower(),
    )
    return Finding("sql_clock", "warning", *query.source.locate(call.start()), message)


def _is_clock(node: exp.Expr) -> bool:
    if isinstance(node, exp.Anonymous):
        return not node.expressions and bool(CLOCK.fullmatch(f"{node.name}()"))
    return isinstance(node, exp.CurrentDate | exp.CurrentTimestamp)


def _matters(clock: exp.Expr, query: Query, target: Target, table: Table | None) -> bool:
    item = clock
    while item.parent and not isinstance(item.parent, exp.Select):
        item = item.parent
        if isinstance(item, _CONDITIONS) or (isinstance(item, _MEASURES) and item.find(exp.Column)):
            return True
    if item.find(exp.Column) or not item.parent:
        return False
    name = _lands_in(item, query, target, table) or item.alias.lower()
    return is_day_column(name) or bool(table and name in table.date_keys)


def _lands_in(item: exp.Expr, query: Query, target: Target, table: Table | None) -> str:
    """The column that an item of the insert's own select fills, counted from the end."""
    select = item.parent
    if not (table and select and select.parent is query.tree and item.index is not None):
        return ""
    names = target.columns or [c.name for c in table.columns if target.partition.get(c.name) is None]
    from_end = len(select.expressions) - item.index
    return names[-from_end] if table.ddl and from_end <= len(names) else ""


def _offset_near(node: exp.Expr) -> int:
    """The offset of a word near the node, since the parser records none for a keyword."""
    starts = (each.meta["start"] for each in node.bfs() if "start" in each.meta)
    return int(next(starts, 0)) or (_offset_near(node.parent) if node.parent else 0)
