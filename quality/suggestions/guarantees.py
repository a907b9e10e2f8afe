"""What a job's SQL guarantees of its table: a unique key, or a row count. In doubt, it claims nothing."""

import datetime as dt
import re
from collections.abc import Mapping
from dataclasses import dataclass

from sqlglot import exp
from sqlglot.errors import SqlglotError
from sqlglot.optimizer.annotate_types import annotate_types
from sqlglot.optimizer.qualify import qualify
from sqlglot.optimizer.scope import Scope, build_scope
from sqlglot.schema import MappingSchema

from lineage import periods
from lineage.jobs.steps import with_databases
from lineage.messages import InputError
from lineage.model import Job, Mode, Read, StatementKind, Table
from lineage.sql.actions import inserted_table
from lineage.sql.names import database_of, quoted, short_name
from lineage.sql.parse import parse

DATE = dt.date(2087, 7, 19)  # a stand-in for the job's date, which no real script contains
KEEP_ROWS = {"expressions", "from_", "with_", "where", "hint", "order", "sort", "distribute", "cluster"}
GENERATORS = (exp.UDTF, exp.Explode, exp.Inline, exp.Aliases, exp.QueryTransform, exp.Star)
INTEGERS = ["tinyint", "smallint", "int", "bigint"]


@dataclass(frozen=True)
class Guarantees:
    key: tuple[str, ...] = ()  # no two of a date's rows agree in all of these columns
    copy_of: str = ""  # a date has as many rows as this table


def of(table: Table, job: Job, tables: Mapping[str, Table]) -> Guarantees:
    """`job` is the table's only writer, and `tables` has those that it reads, where they are defined."""
    try:
        scope = _resolved(*load, job, tables) if (load := _only_load(table, job)) else None
    except (InputError, SqlglotError):
        return Guarantees()
    columns = [column for column in table.columns if not column.is_partition]
    if not scope or not isinstance(select := scope.expression, exp.Select):
        return Guarantees()
    if len(select.selects) != len(columns):
        return Guarantees()
    places = _key(scope, job.client)
    intact = all(_stored_intact(select.selects[place], columns[place].type) for place in places)
    key = tuple(columns[place].name for place in sorted(places)) if intact else ()
    return Guarantees(key, _copied(scope, job, tables))


def _only_load(table: Table, job: Job) -> tuple[exp.Expr, str] | None:
    """The one query whose rows replace all of the date's, and the database in which it runs."""
    writes = [write for write in job.writes if write.table == table.name]
    whole = all(
        write.mode in (Mode.PARTITION, Mode.SNAPSHOT) and not write.static_partitions for write in writes
    )
    if not job.runnable or not whole or any(table.name in step.changes for step in job.commands):
        return None
    mention = re.compile(rf"\b{re.escape(short_name(table.name))}\b", re.I)
    loads = []
    for statement, database in with_databases(job.statements, job.database):
        if statement.kind is not StatementKind.USE and mention.search(statement.sql):
            tree = parse(periods.render(statement.sql, DATE), job.client)
            if not isinstance(tree, exp.Drop | exp.Create) or tree.expression:
                loads.append((tree, database))
    if len(loads) != 1 or not (query := _query_into(table, *loads[0])):
        return None
    return query, loads[0][1]


def _query_into(table: Table, tree: exp.Expr, database: str) -> exp.Expr | None:
    if not isinstance(tree, exp.Insert | exp.Create) or not isinstance(tree.expression, exp.Query):
        return None
    target = inserted_table(tree)
    if not target or _name(target, database) != table.name:
        return None
    if isinstance(tree.this, exp.Schema) or tree.args.get("by_name"):  # not matched by position
        return None
    query = tree.expression.unnest()
    if ctes := tree.args.get("with_"):
        if query.args.get("with_"):
            return None
        query.set("with_", ctes)
    return query.copy()


def _resolved(query: exp.Expr, database: str, job: Job, tables: Mapping[str, Table]) -> Scope | None:
    """With each column tied to its source, `*` written out, and types worked out."""
    schema = MappingSchema(dialect="hive")
    ctes = {cte.alias.lower() for cte in query.find_all(exp.CTE)}
    for node in query.find_all(exp.Table):
        name = _name(node, database)
        if name in tables and name not in job.scratch:
            types = {quoted(each.name): each.type or "unknown" for each in tables[name].columns}
            schema.add_table(exp.table_(node.name.lower(), database_of(name)), types)
        elif node.db or node.name.lower() not in ctes:
            return None
    query = qualify(query, dialect="hive", db=database, schema=schema)
    return build_scope(annotate_types(query, schema=schema, dialect="hive"))


def _key(scope: Scope, client: str) -> set[int]:
    """The positions of the outputs that are unique together, if any are known to be."""
    select = scope.expression
    if not isinstance(select, exp.Select) or _may_generate(select, client):
        return set()
    outputs = [each.unalias() for each in select.selects]
    if group := select.args.get("group"):
        if _clauses(group) != {"expressions"} or group.find(exp.Cube, exp.Rollup, exp.GroupingSets):
            return set()
        pinned = [column for column, _ in _equalities(select) if column.is_type("text", "varchar")]
        keys = [key for key in group.expressions if not key.is_string and key not in pinned]
    elif _clauses(select) <= KEEP_ROWS | {"limit"} and isinstance(inner := _source(scope), Scope):
        names = [each.alias_or_name for each in getattr(inner.expression, "selects", [])]
        wanted = {names[place] for place in _key(inner, client)} if len(set(names)) == len(names) else set()
        keys = [each for each in outputs if isinstance(each, exp.Column) and each.name in wanted]
        if {key.name for key in keys} != wanted:
            return set()
    else:
        return set()
    return {outputs.index(key) for key in keys} if all(key in outputs for key in keys) else set()


def _copied(scope: Scope, job: Job, tables: Mapping[str, Table]) -> str:
    """The table of which each row for the date gives exactly one row."""
    select, source = scope.expression, _source(scope)
    if not isinstance(select, exp.Select) or not _clauses(select) <= KEEP_ROWS:
        return ""
    if _may_generate(select, job.client) or _may_aggregate(select):
        return ""
    if isinstance(source, Scope):
        return "" if select.args.get("where") else _copied(source, job, tables)
    table = tables.get(_name(source, "")) if source else None
    if not table or table.kind != "table" or any(write.table == table.name for write in job.writes):
        return ""
    picks = [(column.name, value) for column, value in _equalities(select)]
    only_the_date = sorted(picks) == sorted(periods.values_for(table.date_keys, DATE).items())
    same_date = Read(table.name, 0, 0) in job.reads if table.date_keys else _read_as_loaded(table, job)
    return table.name if only_the_date and len(picks) == len(_conditions(select)) and same_date else ""


def _read_as_loaded(table: Table, job: Job) -> bool:
    """Whether the job reads the whole table as it is after its load.

    Not if partitioned: a rule may count one date.
    """
    partitioned = any(column.is_partition for column in table.columns)
    return not partitioned and not any(read.before_write for read in job.reads if read.table == table.name)


def _source(scope: Scope) -> Scope | exp.Table | None:
    """What it selects from, if that is one table or query, taken whole."""
    if len(scope.selected_sources) != 1:
        return None
    ((node, source),) = scope.selected_sources.values()
    written = scope.expression.args["from_"].this if scope.expression.args.get("from_") else node
    return source if _clauses(written) <= {"this", "db", "alias"} else None


def _may_generate(select: exp.Select, client: str) -> bool:
    """Any unknown function may give several rows. Hive allows such a one only as the sole output."""
    outputs = [each.unalias().unnest() for each in select.selects]
    unknown_may = client != "hive" or len(outputs) == 1
    return any(
        isinstance(each, GENERATORS) or (unknown_may and isinstance(each, exp.Func) and not _scalar(each))
        for each in outputs
    )


def _scalar(function: exp.Func) -> bool:
    return not isinstance(function, exp.Anonymous) and function.sql_name() != "STACK"


def _may_aggregate(select: exp.Select) -> bool:
    """Beside a bare column, no function can be an aggregate."""
    if any(isinstance(each.unalias(), exp.Column) for each in select.selects):
        return False
    return any(each.find(exp.AggFunc, exp.Anonymous) for each in select.selects)


def _stored_intact(output: exp.Expr, type_: str) -> bool:
    """Whether values that differ still differ in a column of this type. A narrower one can merge them."""
    given = output.type.sql("hive").lower() if output.type else "unknown"
    type_ = type_.lower()
    if given in INTEGERS and type_ in INTEGERS:
        return INTEGERS.index(given) <= INTEGERS.index(type_)
    return type_ in ("string", "") or given.replace(" ", "") == type_.replace(" ", "")


def _conditions(select: exp.Select) -> list[exp.Expr]:
    where = select.args.get("where")
    nodes = where.this.walk(prune=lambda node: not isinstance(node, exp.And | exp.Paren)) if where else []
    return [node for node in nodes if not isinstance(node, exp.And | exp.Paren)]


def _equalities(select: exp.Select) -> list[tuple[exp.Column, str]]:
    """Each column that the WHERE clause sets equal to a string, with that string."""
    sides = [(each.left, each.right) for each in _conditions(select) if isinstance(each, exp.EQ)]
    return [
        (column, value.name)
        for pair in sides
        for column, value in (pair, pair[::-1])
        if isinstance(column, exp.Column) and value.is_string
    ]


def _clauses(node: exp.Expr) -> set[str]:
    return {name for name, value in node.args.items() if value}


def _name(table: exp.Table, database: str) -> str:
    return f"{table.db or database}.{table.name}".lower()
