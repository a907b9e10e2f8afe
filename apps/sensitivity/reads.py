"""The record of what a statement reads. It outlives the job, the view and the table that it was made from."""

from collections.abc import Iterable

from apps.catalog.models import Table
from apps.sensitivity.policy import DataPolicy, View
from apps.warehouses.session import Session, SqlError
from lineage.messages import Message, Reads
from lineage.sql.relation import Ref
from quality.guard import Refused, queries


def record(names: Iterable[str], policy: DataPolicy, session: Session | None = None) -> Reads:
    """The tables, and their columns that are sensitive now. With a session, what is behind views too."""
    tables = set(names)
    policy.load(tables)
    for name in sorted(tables) if session else ():
        tables |= look_through(policy.table(name), policy, session).tables
    policy.load(tables)
    return sorted(Ref(name, column) for name in tables for column in {"", *policy.tagged(name)})


def look_through(table: Table, policy: DataPolicy, session: Session | None) -> View:
    """Let the policy go by the warehouse's present definition, even where the catalog knows of no view."""
    if not session or table.outside:
        return View()
    if table.name not in policy.views:
        try:
            policy.views[table.name] = _view(table.name, policy, session)
        except (Refused, SqlError):
            policy.views[table.name] = View.unreadable()
    return policy.views[table.name]


def _view(name: str, policy: DataPolicy, session: Session) -> View:
    if not (own := session.describe(name)) or not own.view:
        return View()
    found = {name: own}

    def definition(table: str) -> queries.Definition:
        if not (described := found.get(table) or session.describe(table)):
            raise Refused(Message("The warehouse has no table {table}.", table=table))
        found[table] = described
        return queries.Definition(described.columns, described.view)

    fields = queries.relation_of(name, definition).fields
    views = {table: each.view for table, each in found.items() if each.view}
    # One that the catalog lacks is known by what is behind it.
    tables = {table for table in found if table not in views or policy.in_catalog(table)}
    columns = {each.name: {ref for ref in each.sources if ref.table in tables} for each in fields}
    if all(_is_traced(policy.table(table), script) for table, script in views.items()):
        # The catalog has weighed these sources already: it left the column untagged as a count, or as Masked.
        for column in columns.keys() - policy.tagged(name):
            columns[column] = {ref for ref in columns[column] if ref.column not in policy.tagged(ref.table)}
    return View(tables, columns)


def _is_traced(view: Table, script: str) -> bool:
    """Whether the catalog's lineage was made from this very definition."""
    if view.kind != Table.Kind.VIEW or not view.ddl:
        return False
    stored, present = (" ".join(text.rstrip("; \n").split()) for text in (view.ddl, script))
    return present.endswith(stored) and view.edges_in.exists()
