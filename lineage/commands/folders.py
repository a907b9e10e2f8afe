"""Which table a path in the file system belongs to."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from fnmatch import fnmatchcase

from lineage import periods
from lineage.commands.copies import Copy
from lineage.model import Table
from lineage.sql import unknowns
from lineage.sql.actions import Action, Kind, OutputDirectory
from lineage.sql.names import database_of

Path = tuple[str, ...]

_DAY = re.compile(rf"{periods.PLACEHOLDER.pattern}|(?<!\d)(?:19|20)\d\d-?[01]\d-?[0-3]\d(?!\d)")
_CLUSTER = re.compile(r"^(?:(?:hdfs|viewfs|webhdfs)://[^/]*|\w+:/)")  # a bucket's name stays
_FILES = re.compile(r"\*.*|part-.*|\d+_\d+")
_WITHIN = re.compile(rf".*=.*|<date>|\d+|\$\{{unknown:.*|.*\.(?!db$)\w{{2,7}}|{_FILES.pattern}")
_LOCATION = re.compile(r"\blocation\s*['\"]([^'\"]+)", re.IGNORECASE)


def split(path: str) -> Path:
    """The folders of a path, the same for every date and however the cluster is named."""
    parts = [part for part in _DAY.sub("<date>", _CLUSTER.sub("", path.strip())).split("/") if part]
    return tuple(parts[:-1] if parts and _FILES.fullmatch(parts[-1]) else parts)


class Folders:
    def __init__(self, tables: Mapping[str, Table], actions: Iterable[Action]) -> None:
        self.tables = tables
        self.homes: dict[Path, set[str]] = defaultdict(set)
        # Where LOAD DATA takes its files from, and whether that is LOCAL.
        self.landings: dict[tuple[Path, bool], set[str]] = defaultdict(set)
        self.parents: dict[Path, set[str]] = defaultdict(set)  # of the folders that are attached by date
        self.directories: list[OutputDirectory] = []  # those that an insert fills
        for table in (each for each in tables.values() if not each.outside):
            self.homes[split(table.location)].add(table.name)
        for action in actions:
            self.directories += action.directories
            if action.kind is Kind.LOAD:
                self.landings[split(action.name), bool(action.value)].add(action.targets[0].table)
            elif action.definition and action.definition.table.name in tables:  # it may be defined twice
                self.homes[split(action.definition.table.location)].add(action.definition.table.name)
            elif action.kind is Kind.ATTACH:
                for location in _LOCATION.findall(action.source.text):
                    parts = split(location)
                    self.homes[parts].add(action.targets[0].table)
                    while len(parts) > 1 and "<date>" in parts[-1]:
                        parts = parts[:-1]
                        self.parents[parts].add(action.targets[0].table)
        self.homes.pop((), None)

    def owners(self, path: str) -> list[str]:
        """The tables whose folder this is, or whose partition or file."""
        parts = split(path)
        while parts:
            if names := self.homes.get(parts) or self._by_convention(parts):
                return sorted(name for name in names if not unknowns.names_in(name))
            if not _WITHIN.fullmatch(parts[-1]):
                break
            parts = parts[:-1]
        return []

    def of_copy(self, copy: Copy) -> list[str]:
        """As `owners`. An export may also read the folder that holds a single table's partitions."""
        held = set() if copy.inward else self.parents.get(split(copy.local.path), set())
        return self.owners(copy.local.path) or (list(held) if len(held) == 1 else [])

    def loaded_from(self, path: str, local: bool = False) -> list[str]:
        return sorted(self.landings.get((split(path), local), set()) & self.tables.keys())

    def takers(self, path: str, local: bool) -> set[str]:
        """The tables that get the files which are put here."""
        return {*self.loaded_from(path, local), *(() if local else self.owners(path))}

    def exported(self, copy: Copy) -> list[OutputDirectory]:
        """The output directories that an export reads. Empty if it reads a table or a table's folder."""
        if copy.inward or copy.local.table or self.of_copy(copy):
            return []
        path = split(copy.local.path)
        return [each for each in self.directories if path and split(each.path) == path and not each.local]

    def below(self, path: str) -> list[str]:
        """The tables whose files are deleted with this folder. The path may be a pattern."""
        parts = split(path)
        if not parts or unknowns.names_in(path):
            return []
        inside = (home for home in self.homes if len(home) >= len(parts))
        names = {name for home in inside if all(map(fnmatchcase, home, parts)) for name in self.homes[home]}
        if parts[-1].endswith(".db"):
            database = parts[-1].removesuffix(".db")
            managed = (t for t in self.tables.values() if t.kind == "table" and not t.location)
            names.update(table.name for table in managed if database_of(table.name) == database)
        return sorted(names)

    def _by_convention(self, parts: Path) -> set[str]:
        """A table with no LOCATION is in `warehouse/database.db/table`."""
        *above, folder, name = ["", *(part.lower() for part in parts)]
        if not re.fullmatch(r"\w+", name):
            return set()
        full_name = f"{'default' if folder == 'warehouse' else folder.removesuffix('.db')}.{name}"
        if table := self.tables.get(full_name):
            in_warehouse = folder.endswith(".db") or "warehouse" in [*above, folder]
            return {full_name} if in_warehouse and not table.location else set()
        return {full_name} if re.fullmatch(r"\w+\.db", folder) else set()
