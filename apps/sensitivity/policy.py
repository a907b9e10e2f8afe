"""The one question that every page, log and message asks: may this user see this?"""

from collections.abc import Iterable
from functools import cached_property
from typing import Any

from apps.accounts.rights import Right
from apps.catalog.models import Table
from apps.sensitivity import tags
from apps.sensitivity.grants import reaches
from apps.sensitivity.models import Grant
from lineage.model import Column
from lineage.sensitivity.suggesting import suggest


class DataPolicy:
    """Make one for each request. Admins see ordinary values; sensitive ones need a grant, whoever asks."""

    def __init__(self, user: Any) -> None:
        self._user = user
        self._columns: dict[str, set[str]] = {}
        self._tagged: dict[str, set[str]] = {}

    def sees(self, table: Table, column: str) -> bool:
        if self.sensitive(table, column):
            return self.trusted(table, column)
        return self._user.can(Right.ADMINISTER) or bool(self._covering(table, column))

    def sees_some(self, table: Table) -> bool:
        return self._user.can(Right.ADMINISTER) or any(reaches(grant, table) for grant in self._grants)

    def sees_ordinary(self, table: Table) -> bool:
        """Whether they see every column that is not sensitive."""
        ordinary = (name for name in self.known(table) if not self.sensitive(table, name))
        return self.sees_some(table) and all(self.sees(table, name) for name in ordinary)

    def barred(self, table: Table, column: str) -> bool:
        """Whether the column is sensitive, and they have no right to that."""
        return self.sensitive(table, column) and not self.trusted(table, column)

    def trusted(self, table: Table, column: str) -> bool:
        return any(grant.sensitive for grant in self._covering(table, column))

    def sensitive(self, table: Table, column: str) -> bool:
        """A column that the catalog lacks has no lineage, so it is unless nothing points that way."""
        self.look_at([table])
        tagged = self._tagged[table.name]
        if column in self.known(table):
            return column in tagged
        return bool(tagged or suggest(table.name, Column(column)) or (table.pk and table.edges_in.exists()))

    def look_at(self, tables: Iterable[Table]) -> None:
        """Before asking about many tables, this saves a query for each."""
        if new := {table.name for table in tables if table.name not in self._tagged}:
            found: dict[str, set[str]] = {name: set() for name in new}
            for name, column in tags.refreshed().filter(table__in=new).values_list("table", "column"):
                found[name].add(column)
            self._tagged |= found

    def known(self, table: Table) -> set[str]:
        if table.name not in self._columns:
            names = table.columns.values_list("name", flat=True) if table.pk else ()
            self._columns[table.name] = set(names)
        return self._columns[table.name]

    def _covering(self, table: Table, column: str) -> list[Grant]:
        return [grant for grant in self._grants if reaches(grant, table) and grant.column in ("", column)]

    @cached_property
    def _grants(self) -> list[Grant]:
        return list(Grant.objects.filter(user=self._user.pk))
