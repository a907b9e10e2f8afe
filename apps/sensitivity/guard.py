"""The check of people's SQL by `quality.guard`, against the catalog's tables and a data policy.

With no session, as when a rule is saved, it uses the catalog's definitions. Before SQL is sent, check it
with the session that will run it, so that columns and views are as the warehouse has them now.
"""

import re
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, field

from django.utils import timezone

from apps.catalog.models import Table
from apps.sensitivity import tags
from apps.sensitivity.policy import DataPolicy
from apps.warehouses.models import Warehouse
from apps.warehouses.session import Reader, Session
from apps.warehouses.sources.queries import SourceTableName
from lineage import periods
from lineage.messages import InputError, Message
from lineage.model import Column
from lineage.sensitivity.suggestions import suggest
from lineage.sql.columns import no_ddl
from lineage.sql.names import database_of, is_internal, quoted_name
from lineage.sql.relation import Ref
from quality.expressions import aggregates, conditions
from quality.guard import Forbidden, Refused, queries
from quality.guard.filters import source_filter

Authorizer = Callable[[Table, str], None]  # raises `Forbidden`; with no column, it is asked about the table


def nothing_sensitive() -> Authorizer:
    """Allows no sensitive column. It is for rules, whose counts everyone sees, whoever wrote them."""
    policy = DataPolicy(None)

    def authorize(table: Table, column: str) -> None:
        if column and policy.sensitive(table, column):
            raise _sensitive(table, column, policy)

    return authorize


def visible_to(policy: DataPolicy) -> Authorizer:
    def authorize(table: Table, column: str) -> None:
        if column and policy.barred(table, column):
            if column not in policy.known(table):
                raise _sensitive(table, column, policy)
            text = Message(
                "{table}.{column} is sensitive. Ask an admin for the permission.", table=table, column=column
            )
            raise Forbidden(text)
        if not (policy.sees(table, column) if column else policy.sees_some(table)):
            name = f"{table}.{column}" if column else table
            raise Forbidden(
                Message("You have no grant to see the data of {table}. Ask an admin.", table=name)
            )

    return authorize


def check_query(
    sql: str,
    database: str,
    warehouse: Warehouse | None,
    session: Reader | None = None,
    authorize: Authorizer | None = None,
    dialect: str = "hive",
) -> queries.CheckedQuery:
    """With a session, the query is read in the session's dialect and `dialect` is ignored."""
    catalog = _Catalog(warehouse, session, authorize or nothing_sensitive())
    dialect = session.dialect if session else dialect
    trino_catalog = warehouse.trino_catalog if warehouse else ""
    return queries.check(sql, database, catalog.definition, catalog.allow, dialect, trino_catalog)


def check_aggregate(text: str, table: Table, session: Session | None = None, where: str = "") -> None:
    """Check a metric's expression and filter. Both are sent as typed, so any word may be a column."""
    value, policy, authorize = aggregates.to_sql(text), DataPolicy(None), nothing_sensitive()
    if session or table.defined:
        sql = f"select {value} from {quoted_name(table.name)}" + (f" where {where}" if where else "")
        check_query(sql, "", table.find_warehouse(), session, authorize)
    for part in filter(None, (value, where)):
        for name in sorted(conditions.columns_in(part, (), policy.known(table))):
            authorize(table, name)


def check_source_filter(text: str, table: Table, dialect: str, columns: Collection[str] | None = None) -> str:
    """The condition to send. `columns` are all that the source says the table has."""
    found = source_filter(text, dialect)
    known = {name.lower() for name in columns or ()}
    for name in sorted(found.columns - known):
        is_whole_row = dialect == "postgresql" and name == table.short_name
        if columns is not None or is_whole_row:
            raise Refused(Message("The table has no column {name}.", name=name))
    check_source_columns(found.columns, table)
    return found.sql


def source_filter_columns(text: str, table: Table) -> Collection[str]:
    """The columns of a saved filter, which may hold `${date}`. If it does not parse, every word counts."""
    try:
        sql = periods.render(text, timezone.localdate())
        return source_filter(sql, SourceTableName.of(table.name).system).columns if text else ()
    except InputError:
        return re.findall(r"\w+", text)


def check_source_columns(names: Iterable[str], table: Table) -> None:
    for name in sensitive_source_columns(names, table):
        raise _sensitive(table, name, DataPolicy(None))


def sensitive_source_columns(names: Iterable[str], table: Table) -> Iterator[str]:
    """A column of a source or an export is also sensitive if its copy in the warehouse may be."""
    policy = DataPolicy(None)
    others = {
        *Table.objects.filter(edges_in__source_table=table).defer("ddl"),
        *Table.objects.filter(edges_out__target_table=table).defer("ddl"),
    }
    tagged = set(tags.refresh_and_read().filter(table=table.name).values_list("column", flat=True))
    for name in sorted(name.lower() for name in names):
        # An export often lists no columns, so one that the catalog lacks is not sensitive for that alone.
        own = name in tagged if name in policy.known(table) else tagged or suggest(table.name, Column(name))
        if own or any(_may_be_copied(table, name, each, policy) for each in others):
            yield name


def _may_be_copied(table: Table, name: str, other: Table, policy: DataPolicy) -> bool:
    """Whether the column may be copied to or from a sensitive column of `other`.

    Its edges decide. With none, a column of the same name does, or else any column that has no edge.
    """
    leaving, arriving = table.edges_out.filter(observed_in=""), table.edges_in.filter(observed_in="")
    pairs = {
        *leaving.filter(target_table=other).values_list("source_column__name", "target_column__name"),
        *arriving.filter(source_table=other).values_list("target_column__name", "source_column__name"),
    }
    known = policy.known(other)
    copies = {there for here, there in pairs if here == name and there}
    untraced = known - {there for here, there in pairs if here}
    return any(policy.sensitive(other, each) for each in copies or {name} & known or untraced)


def _sensitive(table: Table, column: str, policy: DataPolicy) -> Forbidden:
    names = {"table": table, "column": column}
    if column not in policy.known(table):
        return Forbidden(Message("The catalog lacks {table}.{column}, so it may be sensitive.", **names))
    return Forbidden(
        Message(
            "{table}.{column} is sensitive, and everyone sees a rule's figures. Use another column.", **names
        )
    )


@dataclass
class _Catalog:
    warehouse: Warehouse | None
    session: Reader | None
    authorize: Authorizer
    tables: dict[str, Table] = field(default_factory=dict)

    def definition(self, name: str) -> queries.TableOrView:
        table = Table.objects.filter(name=name).exclude(kind__in=Table.OUTSIDE).first()
        # No query may read a checkpoint or a sandbox, even if someone registers its tables.
        if not table or is_internal(database_of(name)) or table.find_warehouse() != self.warehouse:
            raise Refused(Message("The catalog has no table {table} in this warehouse.", table=name))
        self.tables[name] = table
        if not self.session:
            if not table.defined:
                raise Refused(no_ddl(name))
            return queries.TableOrView(table.spec.columns)
        if not (found := self.session.describe(name)):
            raise Refused(Message("The warehouse has no table {table}.", table=name))
        return queries.TableOrView(found.columns, found.view, found.reads)

    def allow(self, ref: Ref) -> None:
        self.authorize(self.tables[ref.table], ref.column)
