"""Scratch tables: those that a script creates and later drops, or makes TEMPORARY."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import reduce

from lineage import periods
from lineage.model import Table
from lineage.sql.actions import Action, Kind, Target
from lineage.sql.ddl import keeps_files
from lineage.sql.names import quoted_name
from lineage.sql.relation import GAP, Field, Relation, either
from lineage.sql.source import Source

Spec = Mapping[str, str | None]  # partition keys and values, as in `Target.partition`


@dataclass(slots=True, eq=False)
class Scratch:
    """A scratch table, from one CREATE to the DROP that ends it."""

    table: Table
    temporary: bool
    actions: list[Action] = field(default_factory=list)  # the actions that create and fill it
    drop: Action | None = None
    stays: bool = False  # remade for each date, yet shown in the graph: its DDL has the date in it
    hides: "Scratch | None" = None  # an earlier scratch table of the same name


@dataclass(slots=True)
class ActionSequence:
    """What one script does when it is run one way."""

    actions: list[Action]
    scratch: dict[Action, dict[str, Scratch]] = field(default_factory=dict)  # what each action can see
    position: dict[Action, int] = field(default_factory=dict)
    setup: list[Action] = field(default_factory=list)  # the actions that change the session

    def __post_init__(self) -> None:
        self.actions = _swaps_as_drops(self.actions)
        self.position = {action: index for index, action in enumerate(self.actions)}
        self.setup = [each for each in self.actions if each.kind in (Kind.USE, Kind.SETTING, Kind.FUNCTION)]
        gone = _gone(self.actions)
        remade = _remade(self.actions)
        alive: dict[str, Scratch] = {}
        for before, action in zip([None, *self.actions], self.actions, strict=False):
            if before and before.call is not action.call:
                alive = {name: scratch for name, scratch in alive.items() if not scratch.temporary}
            if born := _birth(action, gone, remade):
                born.hides = alive.get(born.table.name)
                alive = alive | {born.table.name: born}
            self.scratch[action] = alive
            for target in action.targets:
                if target.table in alive and action.kind is not Kind.DROP:
                    alive[target.table].actions.append(action)
            for name in alive.keys() & _ended(action):
                alive[name].drop = action
                alive = {other: scratch for other, scratch in alive.items() if other != name}

    def written(self, action: Action, table: str) -> Scratch | None:
        """The scratch table that the action writes under this name, if edges pass through it."""
        scratch = self.scratch[action].get(table)
        return None if scratch is None or scratch.stays else scratch

    def read(self, action: Action, table: str) -> Scratch | None:
        """The scratch table that the action reads under this name. A CREATE does not see its own table."""
        scratch = self.written(action, table)
        return scratch.hides if scratch and scratch.actions[0] is action else scratch

    def inputs(self, action: Action) -> list[str]:
        """The tables that the action reads, less scratch tables."""
        return sorted(name for name in action.reads if not self.read(action, name))

    def lasting(self, action: Action) -> list[str]:
        """The tables that the action acts on, less scratch tables."""
        names = dict.fromkeys(target.table for target in action.targets)
        return [name for name in names if not self.written(action, name)]


def _swaps_as_drops(actions: list[Action]) -> list[Action]:
    """Turns "rename t to t_old; drop t_old" into a drop of t, which a rerun can repeat."""
    result: list[Action] = []
    unwanted: set[str] = set()  # tables that are dropped later, with no use before that
    for action in reversed(actions):
        names = {target.table for target in action.targets}
        if action.kind is Kind.RENAME and action.definition and names <= unwanted:
            table = action.definition.like
            source = Source.at(f"drop table if exists {quoted_name(table)}", *action.place)
            result.append(Action(Kind.DROP, source, action.call, [Target(table)], database=action.database))
            continue
        if action.kind is Kind.DROP:
            unwanted |= names
        else:
            unwanted -= action.tables
        result.append(action)
    return result[::-1]


def _birth(action: Action, gone: set[str], remade: set[str]) -> Scratch | None:
    if not (definition := action.definition):
        return None
    table = definition.table
    if definition.temporary or table.name in gone:
        return Scratch(table, definition.temporary)
    if table.kind == "view" and periods.PLACEHOLDER.search(table.ddl):
        return Scratch(table, temporary=False, stays=True)
    if table.name in remade and keeps_files(table) and periods.PLACEHOLDER.search(table.location):
        return Scratch(table, temporary=False, stays=True)
    return None


def _remade(actions: list[Action]) -> set[str]:
    """The tables that the script drops, and loads nothing into."""
    dropped = {action.targets[0].table for action in actions if action.kind is Kind.DROP}
    return dropped - {target.table for action in actions if action.loads for target in action.targets}


def _ended(action: Action) -> list[str]:
    if action.kind is Kind.RENAME and action.definition:
        return [action.definition.like]
    return [action.targets[0].table] if action.kind is Kind.DROP else []


def _gone(actions: list[Action]) -> set[str]:
    """The tables that the script uses and then drops. One that is only created and dropped is left out."""
    gone: set[str] = set()
    used: set[str] = set()
    for action in actions:
        used.update(action.reads, (target.table for target in action.targets if action.loads))
        used.update(_ended(action) if action.kind is Kind.RENAME else ())
        gone.update(_ended(action))
        if action.definition:
            gone.discard(action.definition.table.name)
    return gone & used


class ScratchContents:
    def __init__(self) -> None:
        self._parts: dict[frozenset[tuple[str, str | None]], Relation] = {}  # by their fixed partition keys

    def add(self, partition: Spec, relation: Relation) -> None:
        part = frozenset(key for key in partition.items() if key[1] is not None)
        self._parts[part] = _both(self._parts[part], relation) if part in self._parts else relation

    def remove(self, partition: Spec) -> None:
        """Removes only the partitions that surely go. A dynamic key or a range may leave any in place."""
        named = set(partition.items())
        self._parts = {part: held for part, held in self._parts.items() if not named <= part}

    def rename(self, names: Mapping[str, str]) -> None:
        for part, held in self._parts.items():
            fields = [each.renamed(names.get(each.name, each.name), each.site) for each in held.fields]
            self._parts[part] = Relation(fields, held.conditions)

    def relation(self, columns: list[str]) -> Relation:
        """`columns` is empty where they are not known."""
        held = reduce(_both, self._parts.values()) if self._parts else Relation([Field(GAP, {})])
        if not columns:
            return held
        return Relation([held.by_name.get(name) or Field(name, {}) for name in columns], held.conditions)


def _both(held: Relation, more: Relation) -> Relation:
    fields = dict(held.by_name)
    for each in more.fields:
        fields[each.name] = either(fields[each.name], each) if each.name in fields else each
    return Relation(list(fields.values()), held.conditions | more.conditions)
