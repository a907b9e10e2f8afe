"""What a unit imports and exports, and so which tables it reads and writes."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace

from lineage import periods, windows
from lineage.commands import programs
from lineage.commands.copies import Copy
from lineage.commands.file_changes import filled_paths
from lineage.commands.folders import Folders
from lineage.commands.remote_sql import deleted_by
from lineage.commands.row_counts import DATE_NAME
from lineage.commands.units import Unit
from lineage.jobs.dates import windows_of
from lineage.model import Export, ExportMode, Import, Job, Mode, Period, Read, Table, Write
from lineage.sql.actions import Action
from lineage.windows.units import Due

_CLEARS = re.compile(r"\b(?:delete\s+from|truncate|drop\s+table)\s[^;]*", re.I)


class Effects:
    def __init__(self, folders: Folders, loaders: Mapping[str, Job]) -> None:
        """`loaders` has the active SQL job of each table."""
        self.folders = folders
        self.tables = folders.tables
        self.loaders = loaders

    def add(self, unit: Unit, job: Job, own: list[Job]) -> None:
        """Fills in the job. `own` are the SQL jobs that it replaces."""
        job.writes = [write for each in own for write in each.writes]
        job.scratch = sorted({name for each in own for name in each.scratch})
        reads = [read for each in own for read in each.reads]
        made = {write.table for write in job.writes}
        for found, appends, place in self._imports(unit):
            staged = found.staged or self._is_loaded_later(found.table, unit)
            job.imports.append(
                Import(
                    found.source, found.table, found.whole, found.folder, staged and found.table not in made
                )
            )
            if not staged and found.table not in made:
                job.writes.append(
                    Write(found.table, _mode(self.tables[found.table], place, appends, unit.trigger.hourly))
                )
                made.add(found.table)
            elif not job.imports[-1].staged:
                job.writes = [
                    _filled(each, appends) if each.table == found.table else each for each in job.writes
                ]
        # What the script has just written is not an input of the whole.
        reads = [read for read in reads if read.table not in made or _is_earlier(read, own)]
        for export, read in self._exports(unit):
            job.exports.append(export)
            reads += [read] if read and read.table not in made else []
        statements = (action for each in unit.operations if not each.draft for action in each.actions)
        reads += (read for each in statements for read in self._reads(each) if read.table not in made)
        job.imports, job.exports = list(dict.fromkeys(job.imports)), list(dict.fromkeys(job.exports))
        job.reads = windows.merge(reads, Due(unit.trigger.period, unit.trigger.fires_on))

    def _reads(self, action: Action) -> list[Read]:
        known = next(windows_of([action], self.tables)) if action.query else {}
        return [known.get(name) or Read(name) for name in sorted(action.reads & self.tables.keys())]

    def _imports(self, unit: Unit) -> Iterator[tuple[Import, bool, str]]:
        """Each with whether it appends, and the text that says which partition it fills."""
        for operation in unit.operations:
            for each in (each for each in operation.joined if each.copy.inward):
                local, remote = each.copy.local, each.copy.remote
                for source in remote.tables or [""]:
                    found = Import(source, each.table, not remote.one_period, local.path, each.staged)
                    yield found, local.appends, local.path + local.partition_value
        # An import or a program may write elsewhere first, for a later command to put the files in place.
        inward = [copy for each in unit.operations for copy in each.copies if copy.inward]
        source = next((name for copy in inward for name in copy.remote.tables), "")
        whole = any(not copy.remote.one_period for copy in inward)
        for path in (path for each in unit.operations if each.words for path in filled_paths(each.words)):
            owners = self.folders.owners(path)
            for name in sorted(self.folders.takers(path, local=False) & self.tables.keys()):
                yield Import(source, name, whole, path, name not in owners), False, path

    def _is_loaded_later(self, table: str, unit: Unit) -> bool:
        """Whether a SQL job finishes what is imported into its table, and is not another way to load it."""
        if not (job := self.loaders.get(table)):
            return False
        attaches = any(write.table == table and write.mode is Mode.ATTACH for write in job.writes)
        together = job.file == unit.start.invocation.script or bool(unit.start.nodes)
        return attaches or together or any(read.table == table for read in job.reads)

    def _exports(self, unit: Unit) -> Iterator[tuple[Export, Read | None]]:
        for operation in unit.operations:
            for each in (each for each in operation.joined if not each.copy.inward):
                table, local = self.tables[each.table], each.copy.local
                read = _window(table, local.path + local.partition_value)
                every_date = read.first is None and self._keeps_dates(table)
                for target in each.copy.remote.tables:
                    yield _export(unit, each.copy, table.name, target, every_date), read
            for copy in operation.copies:
                for directory in self.folders.exported(copy):
                    for name in dict.fromkeys(edge.source_table for edge in directory.edges):
                        for target in copy.remote.tables:
                            yield _export(unit, copy, name, target, False), None  # its SQL has the window

    def _keeps_dates(self, table: Table) -> bool:
        writes = self.loaders[table.name].writes if table.name in self.loaders else []
        return table.partitioned or any(w.table == table.name and w.mode is Mode.CUMULATIVE for w in writes)


def mark_shared_targets(jobs: list[Job]) -> None:
    """Lets jobs export side by side to one target, unless one may delete another's rows."""
    sending: dict[str, list[Job]] = defaultdict(list)
    for job in (job for job in jobs if job.active and not job.writes):
        for target in {each.target for each in job.exports}:
            sending[target].append(job)
    for target, some in sending.items():
        modes = {each.mode for job in some for each in job.exports if each.target == target}
        apart = modes <= {ExportMode.APPEND, ExportMode.UPSERT} or modes == {ExportMode.REPLACE_DATE}
        for job in some if apart and len(some) > 1 else ():
            job.exports = [replace(e, shares_target=True) if e.target == target else e for e in job.exports]


def _mode(table: Table, place: str, appends: bool, hourly: bool) -> Mode:
    dates = [periods.parse(each) for each in periods.PLACEHOLDER.findall(place)]
    own = table.date_keys and (not hourly or periods.period_of(table.date_keys) == Period.HOUR)
    if own and dates and not periods.shift_of(table.date_keys) and all(each.hours == 0 for each in dates):
        return Mode.APPEND if appends else Mode.PARTITION
    return Mode.CUMULATIVE if appends or dates or table.partitioned else Mode.SNAPSHOT


def _is_earlier(read: Read, own: list[Job]) -> bool:
    """Whether it sees what its table had before the script, as a cumulative job does of its own table."""
    itself = any(read in job.reads and any(each.table == read.table for each in job.writes) for job in own)
    return itself or read.before_write or (windows.reach(read)[0] or 0) < 0


def _filled(write: Write, appends: bool) -> Write:
    """The write of a script that imports the files too, so that no run waits for them."""
    adds = appends if write.mode is Mode.ATTACH else write.adds
    mode = (
        (Mode.APPEND if adds else Mode.PARTITION) if write.mode in (Mode.FILES, Mode.ATTACH) else write.mode
    )
    return replace(write, mode=mode, path="", marker=False)


def _window(table: Table, place: str) -> Read:
    dates = [periods.parse(each) for each in periods.PLACEHOLDER.findall(place)]
    if not (dates and table.date_keys):
        return Read(table.name)
    if (hours := dates[-1].hours) is None:
        return Read(table.name, last=0)
    if "%H" in place:
        return Read(table.name, hours, hours, first_unit=Period.HOUR, last_unit=Period.HOUR)
    shift = periods.shift_of(table.date_keys)
    if not re.search("%-?[deFj]", "".join(each.format for each in dates)):
        return (
            Read(table.name, last=0) if shift else Read(table.name, 0, 0, False, Period.MONTH, Period.MONTH)
        )
    return Read(table.name, hours // 24 - shift, hours // 24 - shift)


def _export(unit: Unit, copy: Copy, table: str, target: str, every_date: bool) -> Export:
    """What is deleted first decides, whether the transfer does that or a command before it."""
    commands = (each.command for each in unit.operations if each.command)
    clients = [each for each in commands if programs.is_database_client(each.words)]
    statements = [*copy.remote.before, *(word for each in clients for word in each.words)]
    statements += (each.content.text for each in clients if each.content)
    name = re.compile(rf"@table|\b{re.escape(re.split('[:.]', target)[-1])}\b", re.I)
    if clears := [sql for text in statements for sql in _CLEARS.findall(text) if name.search(sql)]:
        where = deleted_by(clears[0], target)
        if not periods.PLACEHOLDER.search(clears[0] if where is None else where):
            return Export(table, target, ExportMode.REPLACE_ALL, every_date)
        exact = where is not None and not re.search(r"[<>]|\b(?:between|like|or)\b", where, re.I)
        return Export(table, target, ExportMode.REPLACE_DATE, every_date, overwrites_later=not exact)
    if copy.remote.upserts:
        has_date = copy.remote.key_is_known and any(map(DATE_NAME.fullmatch, copy.remote.upsert_key))
        return Export(table, target, ExportMode.UPSERT, every_date, overwrites_later=not has_date)
    return Export(table, target, ExportMode.APPEND, every_date)
