"""The record of what a statement read. It is stored, so it remains after the job, view or table is gone."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from apps.catalog.models import Table
from apps.sensitivity.policy import DataPolicy, WarehouseView
from apps.warehouses.session import Description, Session, SqlError
from lineage.messages import Message, Reads
from lineage.sql.relation import Field, Ref
from quality.guard import Refused, queries


def record(names: Iterable[str], policy: DataPolicy, session: Session | None = None) -> Reads:
    """The tables, and their columns that are sensitive now. With a session, what is behind views too."""
    tables = set(names)
    policy.load(tables)
    for name in sorted(tables) if session else ():
        tables |= look_through(policy.table(name), policy, session).tables
    policy.load(tables)
    return sorted(Ref(name, column) for name in tables for column in {"", *policy.tagged(name)})


def look_through(table: Table, policy: DataPolicy, session: Session | None) -> WarehouseView:
    """Tell the policy the table's definition in the warehouse, which may be a view that the catalog lacks."""
    if not session or table.outside:
        return WarehouseView()
    if table.name not in policy.views:
        try:
            policy.views[table.name] = _view(table.name, policy, session)
        except (Refused, SqlError):
            policy.views[table.name] = WarehouseView.unreadable()
    return policy.views[table.name]


def _view(name: str, policy: DataPolicy, session: Session) -> WarehouseView:
    if not (own := session.is_view(name) and session.describe(name)) or not own.view:
        return WarehouseView()
    found = {name: own}

    def definition(table: str) -> queries.TableOrView:
        if not (described := found.get(table) or session.describe(table)):
            raise Refused(Message("The warehouse has no table {table}.", table=table))
        found[table] = described
        return queries.TableOrView(described.columns, described.view)

    fields = queries.relation_of(name, definition).fields
    views = {table: each.view for table, each in found.items() if each.view}
    # A view that the catalog lacks is left out, since the tables behind it are listed.
    tables = {table for table in found if table not in views or policy.in_catalog(table)}
    columns = {each.name: {ref for ref in each.sources if ref.table in tables} for each in fields}
    traced = _Traced(found, policy)
    for column in columns.keys() - policy.tagged(name):
        # The tags may already account for these sources: the column only counts them, or is Masked.
        tagged = {ref for ref in columns[column] if ref.column in policy.tagged(ref.table)}
        if tagged and traced.holds(Ref(name, column)):
            columns[column] -= tagged
    return WarehouseView(tables, columns)


@dataclass
class _Traced:
    """Whether the warehouse computes a column as the catalog's lineage says, through every view."""

    found: dict[str, Description]
    policy: DataPolicy
    fields: dict[str, dict[str, Field]] = field(default_factory=dict)

    def holds(self, ref: Ref) -> bool:
        if not (script := self.found[ref.table].view):
            return True
        view, own = self.policy.table(ref.table), self._fields(ref.table).get(ref.column)
        if not own or view.kind != Table.Kind.VIEW:
            return False
        sources = own.sources.keys() - {ref}
        # Hive rewrites a view's text, but that leaves each column's formula as it was.
        edges = view.edges_in.filter(target_column__name=ref.column, partial=False).exclude(repository=None)
        is_same = set(edges.values_list("digest", flat=True)) == {own.formula.fingerprint}
        return (is_same or not sources or _has_text(view, script)) and all(
            self.holds(each) for each in sources if each.column
        )

    def _fields(self, view: str) -> dict[str, Field]:
        """The view's columns as its edges describe them: any view that it reads is treated as a table."""

        def definition(name: str) -> queries.TableOrView:
            return queries.TableOrView(
                self.found[name].columns, self.found[name].view if name == view else ""
            )

        if view not in self.fields:
            self.fields[view] = queries.relation_of(view, definition).by_name
        return self.fields[view]


def _has_text(view: Table, script: str) -> bool:
    """Whether the catalog's lineage was made from this very definition."""
    if not view.ddl:
        return False
    stored, present = (" ".join(text.rstrip("; \n").split()) for text in (view.ddl, script))
    return present.endswith(stored) and view.edges_in.exists()
