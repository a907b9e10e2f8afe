"""ETL code to import, and its parsed form. Parsing uses the layers and tables of the catalog."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace
from itertools import count

import networkx
from django.conf import settings
from django.db.models import Q, QuerySet

from apps.catalog.definitions import layer_patterns, specs_of
from apps.catalog.models import Table
from apps.etl.imports import variables as stored_variables
from apps.etl.imports.repository_names import with_same_files
from apps.etl.models import Edge, Repository
from lineage import model, periods
from lineage.cache import Cache
from lineage.cache.store import Store
from lineage.files import Files
from lineage.messages import InputError, Message
from lineage.repository import Progress, read_files

CACHED_FROM = 100  # files. Fewer are read about as quickly without


@dataclass
class ParsedCode:
    name: str  # of the repository that it replaces or adds
    repository: model.Repository
    borrowed: dict[str, list[str]]  # the tables that it uses but does not define, with their column names

    def check_current(self) -> None:
        """Refuse if a borrowed table's columns have changed. Edges were matched to them by position."""
        tables = specs_of(Table.objects.filter(name__in=self.borrowed))
        if self.borrowed != {name: column_names(table) for name, table in tables.items()}:
            raise InputError(
                Message("Tables that this code uses have changed since it was read. Import it again.")
            )


@dataclass
class Code:
    label: str  # its name in error messages
    files: Files
    database: str = "default"  # in an import, an empty one or no variables mean those of the last import
    variables: Mapping[str, str] = field(default_factory=dict)
    found: Mapping[str, model.Table] = field(default_factory=dict)  # tables that only the warehouse defines
    commands: bool = False  # Tierline is to run its commands, also if it did not until now

    @classmethod
    def typed(cls, file: str, sql: str, database: str, variables: Mapping[str, str]) -> "Code":
        """SQL from the browser, where `${date}` and its shifted forms are the date being loaded."""
        names = dict(
            zip(dict.fromkeys(periods.PLACEHOLDER.findall(sql)), map("date.{}".format, count()), strict=False)
        )
        sql = periods.PLACEHOLDER.sub(lambda found: f"${{{names[found[0]]}}}", sql)
        bound = {name: placeholder for placeholder, name in names.items()}
        return cls(file, Files.of({file: sql}), database, {**variables, **bound})

    def read(self, name: str, progress: Progress = lambda done, total: None) -> ParsedCode:
        known = _CatalogTables(name, self.found)
        with _cache_for(self.files):
            read = read_files(
                self.files,
                self.database,
                self.variables,
                known=known,
                layers=layer_patterns(),
                progress=progress,
                commands=self.commands or _runs_commands(name),
            )
        borrowed = [table for table in read.tables.values() if table.name in known and not table.file]
        for table in borrowed:
            table.ddl = ""  # so that storing it does not replace the owner's definition
        _read_through({table.name for table in borrowed if table.kind == "view"}, read.jobs)
        return ParsedCode(name, read, {table.name: column_names(known[table.name]) for table in borrowed})

    def read_for_import(
        self, name: str, recognise: Callable[[model.Repository], str], progress: Progress
    ) -> ParsedCode:
        """Refuse code with no table or job. If `name` is empty, `recognise` picks one from the result."""
        code = self._as_before(name or with_same_files(self.files))
        reading = code.read(name, progress)
        if not reading.repository.tables and not reading.repository.jobs:
            raise InputError(_nothing_found(self.label, reading.repository.findings))
        if not name:
            reading.name = recognise(reading.repository)
            others = set(defined_elsewhere(reading.name).values_list("name", flat=True))
            # It had used tables of its own last import, or was read without the commands that it keeps.
            stale = reading.borrowed.keys() - others or (_runs_commands(reading.name) and not self.commands)
            if (own := self._as_before(reading.name)) != code or stale:
                return own.read(reading.name, progress)
        return reading

    def settings_used(self, reading: ParsedCode) -> tuple[str, str]:
        """The database and variables that an import was read with, as a repository stores them."""
        code = self._as_before(reading.name)
        return code.database, stored_variables.dump(code.variables, reading.repository.jobs)

    def _as_before(self, name: str) -> "Code":
        last = Repository.objects.filter(name=name).first() or Repository()
        variables = self.variables or stored_variables.load(last.variables)
        return replace(self, database=self.database or last.database or "default", variables=variables)


def _cache_for(files: Files) -> AbstractContextManager:
    if len(files.paths) < CACHED_FROM:
        return nullcontext()
    return Cache(Store(settings.HOME / "reading_cache.sqlite3", settings.SECRET_KEY))


def _runs_commands(name: str) -> bool:
    return Repository.objects.filter(name=name, runs_commands=True).exists()


def _nothing_found(label: str, findings: list[model.Finding]) -> Message:
    errors = [each for each in findings if each.severity == "error"]
    for each in errors or (each for each in findings if each.code in ("not_read", "read_failed")):
        return Message("{file}:{line}: {cause}", file=each.file, line=each.line, cause=each.message)
    return Message("{path} holds no Hive table or job. Nothing was changed.", path=label)


def defined_elsewhere(name: str) -> QuerySet[Table]:
    """The tables that a person or another repository defines, and not only the repository of this name."""
    others = Repository.tables.through.objects.exclude(repository__name=name).values("table")
    defined = Q(registered=True) | (Q(pk__in=others) & ~Q(ddl=""))
    return Table.objects.filter(defined).exclude(kind__in=Table.OUTSIDE)


class _CatalogTables(Mapping[str, model.Table]):
    """The tables of `defined_elsewhere`, by name. Each is fetched only when the code first uses it."""

    def __init__(self, repository: str, more: Mapping[str, model.Table]) -> None:
        self.names = dict.fromkeys([*defined_elsewhere(repository).values_list("name", flat=True), *more])
        self.fetched = dict(more)

    def __getitem__(self, name: str) -> model.Table:
        if name not in self.fetched:
            if name not in self.names:
                raise KeyError(name)
            spec = Table.objects.get(name=name).spec
            self.fetched[name] = replace(spec, file="")  # a table that the code defines has a file
        return self.fetched[name]

    def __contains__(self, name: object) -> bool:
        return name in self.names

    def __iter__(self) -> Iterator[str]:
        return iter(self.names)

    def __len__(self) -> int:
        return len(self.names)


def column_names(table: model.Table) -> list[str]:
    return [column.name for column in table.columns]


def _read_through(views: set[str], jobs: list[model.Job]) -> None:
    """A job also reads what is behind a borrowed view, or a rerun of those tables would miss it."""
    edges = Edge.objects.filter(target_table__kind=Table.Kind.VIEW, repository__isnull=False)
    graph = networkx.DiGraph(list(edges.values_list("target_table__name", "source_table__name").distinct()))
    behind = {view: networkx.descendants(graph, view) for view in views if view in graph}
    for job in jobs:
        hidden = {name for read in job.reads for name in behind.get(read.table, ())}
        job.reads = [read for read in job.reads if read.table not in hidden]
        job.reads += map(model.Read, sorted(hidden))
