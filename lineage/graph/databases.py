"""Gives every table its database, where no USE says which.

DDL with no USE and scripts that say `shop.t` mean the same table.
So do DDL in `shop` and a script with no USE.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import groupby

import networkx

from lineage.sql import unknowns
from lineage.sql.actions import TEMPORARY_VIEWS, Action, Kind
from lineage.sql.names import database_of, name_parts, short_name

Homes = defaultdict[str, set[str]]  # the databases that have a table of each name


class Databases:
    def __init__(self, actions: list[Action], default: str, known: Iterable[str]) -> None:
        self.default = default
        self.apart: set[str] = set()  # the unknown databases that must not be taken for another
        self.mentioned: Homes = defaultdict(set)
        self.defined: Homes = defaultdict(set)
        self.known: Homes = defaultdict(set)
        self.bare: dict[Action, set[str]] = defaultdict(set)  # the names that have no database yet
        for action in actions:
            for database, table in map(name_parts, {*action.reads, *(t.table for t in action.targets)}):
                if not (database := database or action.database):
                    self.bare[action].add(table)
                elif database != TEMPORARY_VIEWS and not unknowns.names_in(database):
                    self.mentioned[table].add(database)
        for database, table in map(name_parts, known):
            self.known[table].add(database)
        self._note_definitions(actions)
        self._place([list(group) for _, group in groupby(actions, key=lambda action: id(action.call))])
        self.bare.clear()  # or every action would go along to another process

    def full_name(self, written: str, database: str) -> str:
        """The full name.

        If its database is an unknown variable, the only database with that table is used.
        """
        stated, table = name_parts(written)
        if unknowns.names_in(stated) and stated not in self.apart and len(homes := self._homes(table)) == 1:
            stated = next(iter(homes))
        return f"{_as_written(stated) or database}.{table}"

    def _homes(self, table: str) -> set[str]:
        return self.defined[table] or self.known[table]

    def _place(self, sessions: list[list[Action]]) -> None:
        loaded_bare = {table for action, names in self.bare.items() if action.loads for table in names}
        for session in sessions:
            created = [
                (a, name) for a in session if _creates(a) and (name := _own_name(a)) in self.bare.get(a, ())
            ]
            homes = {name: self.mentioned[name] - self.defined[name] for _, name in created}
            start = self._elect(homes.values())
            for action, name in created if not any(action.loads for action in session) else ():
                if len(homes[name]) == 1 and (start or name not in loaded_bare):
                    action.database = next(iter(homes[name]))
            if start or not any(action.query for action in session):
                _start_in(session, start or (self.default if created else ""))
        self._note_definitions(action for session in sessions for action in session)
        self._follow_tables(sessions)
        self._note_definitions(action for session in sessions for action in session)

    def _follow_tables(self, sessions: list[list[Action]]) -> None:
        """Starts each session in the database of the tables that it uses, taking their creators first."""
        used = [self._used(session) for session in sessions]
        made = [{_own_name(a) for a in session if _creates(a) and not _is_placed(a)} for session in sessions]
        assumed: set[str] = set()  # tables put in the default database for lack of evidence; they do not vote
        for group in _creators_first(used, made) if any(made) else [range(len(sessions))]:
            starts = {n: self._start(used[n], assumed) for n in group}
            for n, start in starts.items():
                _start_in(sessions[n], start or self.default)
                if start:
                    self._note_definitions(sessions[n])
                else:
                    assumed |= made[n]

    def _used(self, session: list[Action]) -> set[str]:
        names = {name for action in session for name in self.bare.get(action, ())}
        return names - {_own_name(action) for action in session if _creates(action) or _is_temporary(action)}

    def _start(self, names: set[str], assumed: set[str]) -> str:
        elsewhere = any(self._homes(name) - {self.default} for name in names - assumed)
        return self._elect(map(self._homes, names)) if elsewhere else ""

    def _elect(self, homes: Iterable[set[str]]) -> str:
        """The database that holds most of the names. Empty on a tie, or if the user named the database."""
        votes = Counter(database for each in homes for database in each).most_common(2)
        if self.default != "default" or not votes or (len(votes) > 1 and votes[0][1] == votes[1][1]):
            return ""
        return votes[0][0]

    def _note_definitions(self, actions: Iterable[Action]) -> None:
        for action in filter(_creates, actions):
            database, table = name_parts(action.targets[0].table)
            if (database := database or action.database) and not unknowns.names_in(database):
                self.defined[table].add(database)


def name_tables(actions: list[Action], default: str, known: Iterable[str]) -> Databases:
    """Replaces each table name as written with its full name."""
    apart = _distinct_unknowns(actions)
    for action in (each for each in actions if each.unknown_database in apart):
        action.database = _as_written(action.unknown_database)
    databases = Databases(actions, default, known)
    databases.apart = apart
    for action in actions:
        for target in action.targets:
            target.table = databases.full_name(target.table, action.database)
        if definition := action.definition:
            definition.table.name = action.targets[0].table
            definition.like = definition.like and databases.full_name(definition.like, action.database)
        action.reads = {databases.full_name(name, action.database) for name in action.reads}
    return databases


def _distinct_unknowns(actions: list[Action]) -> set[str]:
    """The unknown databases that create tables of the same name, or fill a table from its namesake."""
    created: Homes = defaultdict(set)
    groups = []
    for action in (each for each in actions if each.targets):
        own = _own_name(action)
        homes = (home for home, table in map(name_parts, action.tables) if table == own)
        groups.append({home or action.database or action.unknown_database for home in homes} - {""})
        if _creates(action):
            created[own].update(filter(unknowns.names_in, groups[-1]))
    clashes = (group for group in (*groups, *created.values()) if len(group) > 1)
    return {home for group in clashes for home in group if unknowns.names_in(home)}


def _as_written(database: str) -> str:
    return database.replace("${unknown:", "${")


def _creators_first(used: list[set[str]], made: list[set[str]]) -> Iterator[list[int]]:
    """Groups of session numbers, with creators before users. Sessions in a cycle share a group."""
    graph: networkx.DiGraph = networkx.DiGraph()
    graph.add_nodes_from(range(len(used)))
    graph.add_edges_from((n, name) for n, names in enumerate(made) for name in names)
    graph.add_edges_from([(name, n) for n, names in enumerate(used) for name in names if name in graph])
    groups = networkx.condensation(graph)
    for group in networkx.topological_sort(groups):
        yield [node for node in groups.nodes[group]["members"] if isinstance(node, int)]


def _is_placed(action: Action) -> bool:
    return bool(action.database or database_of(action.targets[0].table))


def _creates(action: Action) -> bool:
    return action.kind is Kind.CREATE and action.definition is not None and not action.definition.temporary


def _is_temporary(action: Action) -> bool:
    return action.definition is not None and action.definition.temporary


def _own_name(action: Action) -> str:
    return short_name(action.targets[0].table)


def _start_in(session: list[Action], database: str) -> None:
    for action in session:
        action.database = action.database or database
