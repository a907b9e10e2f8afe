"""The table definitions that future-partition filters need. The whole catalog would take seconds to read."""

from collections.abc import Iterable, Iterator, Mapping

from apps.catalog.models import Table
from lineage import model


class LazyCatalog(Mapping[str, model.Table]):
    """Reads the jobs' own tables in one go, and any other table when it is first used."""

    def __init__(self, jobs: Iterable[model.Job]) -> None:
        self._known: dict[str, model.Table | None] = {}
        self._read(
            {name for job in jobs for name in (*(r.table for r in job.reads), *(w.table for w in job.writes))}
        )

    def __getitem__(self, name: str) -> model.Table:
        if name not in self._known:
            self._read({name})
        if table := self._known[name]:
            return table
        raise KeyError(name)

    def __iter__(self) -> Iterator[str]:
        return iter(Table.objects.values_list("name", flat=True))

    def __len__(self) -> int:
        return Table.objects.count()

    def _read(self, names: set[str]) -> None:
        tables = Table.objects.filter(name__in=names).prefetch_related("columns")
        self._known |= dict.fromkeys(names) | {table.name: table.spec for table in tables}
