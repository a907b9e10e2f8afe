"""Full scans: the tables of which a query reads every partition. It is only a warning, so a guess will do."""

from collections import defaultdict
from collections.abc import Iterator

from sqlglot import exp

from apps.catalog.models import Column
from lineage.messages import Message
from quality.guard.queries import CheckedQuery

Keys = dict[str, list[str]]  # each partitioned table's keys
NARROWING = (exp.EQ, exp.NullSafeEQ, exp.GT, exp.GTE, exp.LT, exp.LTE, exp.In, exp.Between, exp.Like)


def full_scans(checked: CheckedQuery) -> Keys:
    keys: Keys = defaultdict(list)
    found = Column.objects.filter(table__name__in=checked.tables, is_partition=True)
    for table, key in found.values_list("table__name", "name"):
        keys[table].append(key)
    nodes = [node for node in checked.tree.find_all(exp.Table) if node.db]  # the others are CTEs
    scanned = {_name(node) for node in nodes if not _is_narrowed(node, keys.get(_name(node), []))}
    used = {(ref.table, ref.column) for ref in checked.columns}
    # Read through a view, which may filter it or expose its key.
    for table in keys.keys() - set(map(_name, nodes)):
        shown = [node for node in nodes if any((_name(node), key) in used for key in keys[table])]
        views = [node for node in shown if _name(node) not in keys]
        unused = not any((table, key) in used for key in keys[table])
        if unused or not all(_is_narrowed(node, keys[table]) for node in views):
            scanned.add(table)
    return {table: keys[table] for table in sorted(scanned & keys.keys())}


def _name(table: exp.Table) -> str:
    return f"{table.db}.{table.name}".lower()


def _is_narrowed(source: exp.Expr, keys: list[str], asking: frozenset[int] = frozenset()) -> bool:
    """Whether its own SELECT filters on a key, or those around it do, which the warehouse pushes down."""
    if not (select := source.parent_select) or id(source) in asking:
        return False
    asking |= {id(source)}
    if any(_narrows(each, source, keys, asking) for each in _conditions(select, source)):
        return True
    readers = [] if select.args.get("limit") else list(_readers(select))
    return bool(readers) and all(_is_narrowed(each, keys, asking) for each in readers)


def _conditions(select: exp.Select, source: exp.Expr) -> Iterator[exp.Expr]:
    """An outer join's condition leaves every row of the side that it keeps."""
    if where := select.args.get("where"):
        yield where.this
    for join in select.args.get("joins") or ():
        filtered = ("", "LEFT") if join.this is source else ("", "RIGHT")
        if join.args.get("on") and join.side in filtered:
            yield join.args["on"]


def _readers(select: exp.Expr) -> Iterator[exp.Expr]:
    """The subquery or the uses of a CTE by which other SELECTs read this one."""
    while isinstance(select.parent, exp.SetOperation | exp.Subquery):
        select = select.parent
    if isinstance(select.parent, exp.From | exp.Join):
        yield select
    elif isinstance(select.parent, exp.CTE):
        name = select.parent.alias.lower()
        yield from (each for each in select.root().find_all(exp.Table) if _name(each) == f".{name}")


def _narrows(condition: exp.Expr, source: exp.Expr, keys: list[str], asking: frozenset[int]) -> bool:
    condition = condition.unnest()
    if isinstance(condition, exp.And | exp.Or):
        parts = (_narrows(each, source, keys, asking) for each in condition.flatten())
        return any(parts) if isinstance(condition, exp.And) else all(parts)
    if not isinstance(condition, NARROWING) or condition.args.get("negate") or condition.find(exp.Select):
        return False
    columns, alias = list(condition.find_all(exp.Column)), source.alias_or_name.lower()
    others = [
        each for each in columns if each.name.lower() not in keys or each.table.lower() not in ("", alias)
    ]
    if len(others) == len(columns):
        return False
    if len(others) == 1 and isinstance(condition, exp.EQ):  # a.dt = b.dt, where b.dt may be filtered
        [other], select = others, source.parent_select
        assert select
        joined = [select.args["from_"].this, *(join.this for join in select.args.get("joins") or ())]
        named = (each for each in joined if each.alias_or_name.lower() == other.table.lower())
        return any(_is_narrowed(each, [other.name.lower()], asking) for each in named)
    return not others


def warnings(scans: Keys) -> list[Message]:
    return [
        Message(
            "This reads every partition of {table}. Filter on {keys} to read fewer.",
            table=table,
            keys=", ".join(keys),
        )
        for table, keys in scans.items()
    ]
