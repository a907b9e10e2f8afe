"""The tables that a repository declares."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import takewhile
from operator import attrgetter

from sqlglot import exp

from lineage import cache, periods
from lineage.graph.scratch import ActionSequence
from lineage.graph.shifts import set_shifts
from lineage.model import Column, Finding, Period, Table
from lineage.sql import unknowns
from lineage.sql.actions import Action, Kind
from lineage.sql.ddl import Definition, alter_columns
from lineage.sql.parse import SqlParseError
from lineage.sql.query import Query
from lineage.triggers import Trigger

_FIXED_HOUR = r"([-_ T]?[0-2]\d(?=['\"\s)]))"  # as in `between '${date}-00' and '${date}-23'`
_COMPARED = re.compile(rf"{periods.COMPARISON}['\"]?({periods.PLACEHOLDER.pattern}){_FIXED_HOUR}?", re.I)


def declare(sequences: list[ActionSequence]) -> dict[str, Table]:
    """One table for each name. Those made by a query or LIKE get their columns when that is traced."""
    versions: dict[str, list[Definition]] = defaultdict(list)
    changes: list[Action] = []
    loads = (action for sequence in sequences for action in sequence.actions if action.loads)
    loaders = Counter(target.table for action in loads for target in action.targets)
    for sequence in sequences:
        for action in sequence.actions:
            if action.is_made_up and loaders[action.targets[0].table] > 1:
                continue  # nothing shows which of its loads gave the table its columns
            if action.definition and sequence.lasting(action) and is_named(action.targets[0].table):
                versions[action.targets[0].table].append(action.definition)
            elif action.kind is Kind.ALTER and sequence.lasting(action):
                changes.append(action)
    for action in changes:
        for definition in versions.get(action.targets[0].table, ()):
            if definition.table.columns:
                alter(definition.table, action)
    return {name: _latest(definitions) for name, definitions in versions.items()}


def borrow(
    known: Mapping[str, Table], declared: Mapping[str, Table], actions: list[Action]
) -> dict[str, Table]:
    """Copies of the known tables that the actions use, and that the repository does not declare."""
    used = {name for action in actions for name in action.tables}
    return {
        name: replace(known[name], columns=list(known[name].columns))
        for name in sorted(used & known.keys() - declared.keys())
    }


def alter(table: Table, action: Action) -> dict[str, str]:
    """Applies an ALTER TABLE. Returns the new name of each column that it renames."""
    if action.value[:3].lower() == "set":
        table.storage_changes = [*table.storage_changes, action.value[3:].strip()]
        return {}
    before = [column.name for column in table.columns]
    try:
        table.columns = alter_columns(table.columns, action.value)
    except SqlParseError as error:
        action.findings.append(Finding("parse_error", "error", *action.place, error.message))
    after = [column.name for column in table.columns]
    gone, come = (
        [name for name in before if name not in after],
        [name for name in after if name not in before],
    )
    return dict(zip(gone, come, strict=True)) if len(gone) == len(come) else {}


def is_named(table: str) -> bool:
    """False where the name is in a variable whose value is not known."""
    return not unknowns.PATTERN.search(table)


def set_date_keys(tables: Mapping[str, Table], actions: list[Action]) -> None:
    """Sets `date_keys` where a table has none. A value written into a key outweighs one compared with it."""
    votes: dict[str, dict[str, Counter[str]]] = defaultdict(lambda: defaultdict(Counter))
    for action in actions:
        for target in action.targets:
            for key, value in target.partition.items():
                if value and (spelling := periods.format_of(value) or periods.written_format(value)):
                    votes[target.table][key][spelling] += 1000 if "${" in value else 10
        for name, key, spelling in _selected_keys(action):
            votes[name][key][spelling] += 100
        text = action.source.text
        for key, placeholder, hour in _COMPARED.findall(text) if action.reads and "${date" in text else ():
            spelling = periods.parse(placeholder).format
            if hour and (by_hour := f"{spelling}{hour[:-2]}%H") in periods.HOUR_FORMATS:
                spelling = by_hour
            for name in action.reads:
                votes[name][key.lower()][spelling] += 1
    used = {
        name: {
            c.name: votes[name][c.name].most_common(1)[0][0] for c in table.columns if _voted(c, votes[name])
        }
        for name, table in tables.items()
    }
    whole = Counter(each for keys in used.values() for each in keys.values() if periods.is_whole_date(each))
    usual = whole.most_common(1)[0][0] if whole else periods.ISO
    table_periods = _periods(actions)
    for name, table in tables.items():
        period = table_periods.get(name, Period.DAY)
        table.date_keys = table.date_keys or periods.infer_date_keys(table, used[name], usual, period)
    set_shifts(tables, actions)


def _selected_keys(action: Action) -> Iterator[tuple[str, str, str]]:
    """The table, key and format of each dynamic key that an hourly or monthly insert fills with a date."""
    trigger = action.call.trigger
    if action.query and trigger and (trigger.hourly or trigger.monthly) and len(action.targets) == 1:
        dynamic = [key for key, value in action.targets[0].partition.items() if value is None]
        texts = cache.call(_last_strings, None, action.query) if dynamic else []
        for key, text in zip(reversed(dynamic), texts, strict=False):
            if spelling := periods.format_of(text):
                yield action.targets[0].table, key, spelling


def _last_strings(_: None, query: Query) -> list[str]:
    """The strings with which an insert's select ends, the last first."""
    select = query.tree.expression
    items = [each.unalias() for each in select.expressions] if isinstance(select, exp.Select) else []
    return [each.name for each in takewhile(attrgetter("is_string"), reversed(items))]


def _periods(actions: list[Action]) -> dict[str, Period]:
    """The tables whose keys of hours or of months count, going by what writes them, or else reads them."""
    writers: dict[str, list[Trigger]] = defaultdict(list)
    for action in (action for action in actions if action.loads):
        for target in action.targets:
            if not action.call.trigger and any(
                re.search("%-?H", each or "") for each in target.partition.values()
            ):
                action.call.trigger = Trigger("", *action.place, Period.HOUR)  # a variable gave it the hour
            writers[target.table].append(action.call.trigger or Trigger())
    hourly = (action for action in actions if action.call.trigger and action.call.trigger.hourly)
    found = {name: Period.HOUR for action in hourly for name in action.reads if name not in writers}
    for name, triggers in writers.items():
        scheduled = [each for each in triggers if each.times] or triggers
        if any(each.hourly for each in scheduled):
            found[name] = Period.HOUR
        elif any(each.monthly for each in scheduled):
            found[name] = Period.MONTH
    return found


def _voted(column: Column, votes: Mapping[str, Counter[str]]) -> bool:
    return column.is_partition and column.name in votes


def _latest(definitions: list[Definition]) -> Table:
    """The definition to use: a file's last one, and among files an ALTER VIEW, or else the widest."""
    by_file = {definition.table.file: definition for definition in definitions}
    return max(by_file.values(), key=lambda d: (d.alters, len(d.table.columns), bool(d.table.ddl))).table
