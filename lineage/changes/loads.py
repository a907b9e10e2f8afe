"""Changes to what fills each table: loads added and removed, expressions and filters."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from difflib import SequenceMatcher

from lineage.changes.clauses import Clause, row_clauses, words
from lineage.changes.model import Change
from lineage.changes.versions import RepositoryVersion, TableLoad, paired_loads
from lineage.messages import Message
from lineage.model import Edge


def load_changes(
    old: RepositoryVersion, new: RepositoryVersion, definitions: list[Change]
) -> Iterator[Change]:
    """`definitions` are the changes to the DDL. What simply follows from them is not reported again."""
    told = {change.subject for change in definitions}
    for table in old.loads | new.loads:
        for before, after in paired_loads(old, new, table):
            if before and after:
                yield from _edits(old, new, before, after)
            elif before and table not in told - new.tables.keys():
                yield _removed(old, new, before)
            elif after and not (table in told and table not in old.tables):
                message = Message("{table} has a new load.", table=table)
                severity = "warning" if table in old.loads else "info"
                yield Change(
                    "load_added", severity, after.file, after.line, table, message, new.reach_of_table(table)
                )


def _removed(old: RepositoryVersion, new: RepositoryVersion, load: TableLoad) -> Change:
    table = load.table
    if not any(each.job or not load.job for each in new.loads.get(table, {}).values()):
        message = Message("Nothing loads {table} any more.", table=table)
        severity = "error" if new.readers(table) else "warning"
    else:
        message, severity = Message("One of the loads of {table} is removed.", table=table), "warning"
    return Change("load_removed", severity, load.file, load.line, table, message, old.reach_of_table(table))


def _edits(
    old: RepositoryVersion, new: RepositoryVersion, before: TableLoad, after: TableLoad
) -> list[Change]:
    if before.statements and before.words == after.words:
        return list(_rewired(old, new, before, after))
    changes = [*_columns(old, new, before, after), *_rows(new, before, after)]
    if changes or before.words == after.words:
        return changes
    # A constant, a setting or the way of writing: none of them makes an edge.
    message = Message("The SQL that loads {table} changed.", table=after.table)
    reach = new.reach_of_table(after.table)
    return [Change("load_changed", "warning", after.file, after.line, after.table, message, reach)]


def _by_column(load: TableLoad) -> dict[str, list[Edge]]:
    """The load's edges by target column. Indirect edges are under ""."""
    columns = defaultdict(list)
    for edge in load.edges:
        columns[edge.target_column].append(edge)
    return columns


def _sources(edges: Iterable[Edge]) -> set[str]:
    return {f"{edge.source_table}.{edge.source_column}".rstrip(".") for edge in edges}


def _expressions(edges: Iterable[Edge]) -> dict[tuple[str, ...], Edge]:
    return {tuple(words(edge.expression)): edge for edge in edges if edge.expression}


def _shared_columns(old: RepositoryVersion, new: RepositoryVersion, table: str) -> list[str]:
    before = set(old.columns(table))
    return [column for column in new.columns(table) if column in before]


def _rewired(
    old: RepositoryVersion, new: RepositoryVersion, before: TableLoad, after: TableLoad
) -> Iterator[Change]:
    """The same SQL gives a column another source when the columns of a table that it uses change places."""
    was, now = _by_column(before), _by_column(after)
    for column in _shared_columns(old, new, after.table):
        known = [edge for edge in now[column] if edge.source_column in old.columns(edge.source_table)]
        if was[column] and _sources(known) - _sources(was[column]):
            yield _column_change(new, after, column, was[column], now[column])


def _columns(
    old: RepositoryVersion, new: RepositoryVersion, before: TableLoad, after: TableLoad
) -> Iterator[Change]:
    was, now = _by_column(before), _by_column(after)
    if not any(now):  # it can no longer be traced, and a finding says why
        return
    for column in _shared_columns(old, new, after.table):
        same_sources = _sources(was[column]) == _sources(now[column])
        if not same_sources or _expressions(was[column]).keys() != _expressions(now[column]).keys():
            yield _column_change(new, after, column, was[column], now[column])


def _column_change(
    new: RepositoryVersion, load: TableLoad, column: str, was: list[Edge], now: list[Edge]
) -> Change:
    subject = f"{load.table}.{column}"
    if _sources(was) == _sources(now):
        code, message = "expression_changed", Message("{column} is computed differently.", column=subject)
    else:
        code = "sources_changed"
        message = Message(
            "{column} comes from {now}, and came from {was}.",
            column=subject,
            now=", ".join(sorted(_sources(now))) or "-",
            was=", ".join(sorted(_sources(was))) or "-",
        )
    gone, come = _differences(was, now)
    place: Edge | TableLoad = next(iter(come or now), load)
    reach = new.reach(load.table, [column])
    return Change(
        code, "warning", place.file, place.line, subject, message, reach, _quote(gone), _quote(come)
    )


def _differences(was: list[Edge], now: list[Edge]) -> tuple[list[Edge], list[Edge]]:
    """An edge for each expression that is gone, and for each that has come."""
    before, after = _expressions(was), _expressions(now)
    return [before[key] for key in before if key not in after], [
        after[key] for key in after if key not in before
    ]


def _quote(edges: list[Edge]) -> str:
    return "; ".join(edge.expression.replace("\n", " <- ") for edge in edges)


def _rows(new: RepositoryVersion, before: TableLoad, after: TableLoad) -> Iterator[Change]:
    """Edges keep only a column's first condition, and not the kind of a join, so the clauses are compared."""
    gone, come = _clause_differences(before, after)
    place: Clause | Edge | TableLoad
    if gone or come:
        was, now = ("; ".join(clause.text for clause in clauses) for clauses in (gone, come))
        place = come[0] if come else after
    else:  # the same condition, on a value that a subquery computes differently
        lost, gained = _differences(_by_column(before)[""], _by_column(after)[""])
        if not gained and (after.statements or not lost):
            return
        was, now, place = _quote(lost), _quote(gained), gained[0] if gained else after
    message = Message(
        "The filters, joins or grouping that decide the rows of {table} changed.", table=after.table
    )
    reach = new.reach(after.table, [None])
    yield Change("filter_changed", "warning", place.file, place.line, after.table, message, reach, was, now)


def _clause_differences(before: TableLoad, after: TableLoad) -> tuple[list[Clause], list[Clause]]:
    was, now = list(row_clauses(before.statements)), list(row_clauses(after.statements))
    keys = [[tuple(clause.words) for clause in clauses] for clauses in (was, now)]
    edits = [
        edit for edit in SequenceMatcher(None, keys[0], keys[1], False).get_opcodes() if edit[0] != "equal"
    ]
    return [c for _, a, b, _, _ in edits for c in was[a:b]], [c for _, _, _, a, b in edits for c in now[a:b]]
