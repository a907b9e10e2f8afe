"""The trials of the warehouse test. Each runs one operation on test rows, and checks the result."""

import contextlib
import datetime as dt
import re
from collections.abc import Callable, Iterator
from typing import Any, cast

from django.utils.translation import gettext as _

from apps.runs import storage
from apps.runs.capabilities.operations import KINDS, Operation, OperationOutcome
from apps.runs.storage import DATABASE, TableKind, layout
from apps.warehouses.address import SPARK
from apps.warehouses.connections import connect
from apps.warehouses.embedded import put_file
from apps.warehouses.models import Warehouse
from apps.warehouses.session import ExecutionError, Session, SqlError, WarehouseError, Watch, data_files
from lineage.sql.literals import literal
from lineage.sql.names import quoted_name, short_name

DATE, DATE_KEYS = dt.date(2000, 1, 1), {"dt": "%Y-%m-%d"}
PARTITION = f"partition (dt = '{DATE}')"
PARTITIONED = "partitioned by (dt string)"
# Hive 2 wants buckets in a transactional table.
TRANSACTIONAL = "clustered by (who) into 1 buckets stored as orc tblproperties ('transactional' = 'true')"


def try_all(warehouse: Warehouse, owner: str, number: int, watch: Watch) -> list[OperationOutcome]:
    """Run every trial on tables named for `owner` and `number`. Then drop those, and older tests' tables."""
    with _watched(warehouse, None, watch) as session:
        trials = Trials(warehouse, session, f"{DATABASE}.test_{owner}_{number}_", watch)
        try:
            trials.run()
            trials.attempt(OperationOutcome(Operation.DROP), _drop_tables, session, owner, number)
        except BaseException:
            # Clean up in a new session, which `watch` cannot stop. The next test drops whatever is missed.
            with contextlib.suppress(WarehouseError), connect(warehouse) as other:
                _drop_tables(other, owner, number)
            raise
    return trials.outcomes


class Trials:
    def __init__(self, warehouse: Warehouse, session: Session, prefix: str, watch: Watch) -> None:
        self.warehouse, self.session, self.prefix, self.watch = warehouse, session, prefix, watch
        self.outcomes: list[OperationOutcome] = []
        self.source = f"{prefix}source"  # of whatever kind this server makes by default

    def run(self) -> None:
        for client in self.warehouse.urls:
            self.attempt(OperationOutcome(Operation.QUERY, client=client), self.query, client)
        if not self.attempt(OperationOutcome(Operation.CREATE), self.create_source):
            return
        self.attempt(OperationOutcome(Operation.READ_ALL), self.expect, self.source, "ann")
        for kind in KINDS:
            self.try_kind(kind)
        self.attempt(OperationOutcome(Operation.CHECKPOINT), self.checkpoint)
        self.attempt(OperationOutcome(Operation.LIST), self.list_folder)
        self.attempt(OperationOutcome(Operation.LOAD), self.load_file)
        self.attempt(OperationOutcome(Operation.VIEW), self.read_view)
        if not self.warehouse.embedded:  # its queries end with their process
            self.attempt(OperationOutcome(Operation.STOP), self.stop_session)

    def try_kind(self, kind: TableKind) -> None:
        dated, whole = f"{self.prefix}{kind}_dated", f"{self.prefix}{kind}_whole"
        if not self.attempt(
            OperationOutcome(Operation.CREATE_KIND, kind), self.create_pair, kind, dated, whole
        ):
            return
        self.outcomes.pop()  # creating the tables is reported only if it fails
        self.attempt(OperationOutcome(Operation.PUT_BACK, kind), self.put_back, dated)
        for client in self.warehouse.urls:
            outcome = OperationOutcome(Operation.EMPTY_OVERWRITE, kind, client)
            self.attempt(outcome, self.overwrite_with_nothing, client, dated, whole)
        self.attempt(OperationOutcome(Operation.EMPTY, kind), self.empty, dated)

    def attempt(self, outcome: OperationOutcome, trial: Callable[..., None], *arguments: Any) -> bool:
        try:
            trial(*arguments)
        except SqlError as error:
            outcome = outcome._replace(passed=False, reason=str(error)[:1000])
        self.outcomes.append(outcome)
        return outcome.passed

    def query(self, client: str) -> None:
        with _watched(self.warehouse, client, self.watch) as job:
            _compare(job.execute("select 1"), [(1,)])

    def create_source(self) -> None:
        self.session.execute(f"create database if not exists {DATABASE}")
        self.session.execute(f"create table {self.source} (who string) {PARTITIONED} stored as textfile")
        self.session.execute(f"insert into table {self.source} {PARTITION} select 'ann'")

    def create_pair(self, kind: TableKind, dated: str, whole: str) -> None:
        self.create(kind, dated, PARTITIONED)
        self.create(kind, whole)
        self.fill(dated, PARTITION)

    def put_back(self, table: str) -> None:
        contents = storage.back_up(self.session, table, f"{table}_backup", DATE_KEYS, DATE, [])
        self.session.execute(f"insert into table {table} {PARTITION} select 'bo'")
        storage.put_back(self.session, table, contents)
        self.expect(table, "ann")

    def overwrite_with_nothing(self, client: str, dated: str, whole: str) -> None:
        nothing = f"select who from {self.source} where dt = '{DATE}' and who = 'nobody'"
        with _watched(self.warehouse, client, self.watch) as job:
            # Merging small files hides Hive 3.1's fault, but only for the tables and queries that it suits.
            layout.try_to_set(job, "hive.merge.tezfiles=false")
            for table, partition in ((dated, PARTITION), (whole, "")):
                self.fill(table, partition)
                job.execute(f"insert overwrite table {table} {partition} {nothing}")
                self.expect(table)

    def empty(self, table: str) -> None:
        self.fill(table, PARTITION)
        storage.empty_date(self.session, table, DATE_KEYS, DATE, [])
        # Adding the partition again would show any files that were left.
        self.session.execute(f"alter table {table} add if not exists {PARTITION}")
        self.expect(table)

    def checkpoint(self) -> None:
        table, copy = self.source, f"{self.source}_checkpoint"
        self.session.execute(f"insert into table {table} partition (dt = 'open') select 'bo'")
        had = self.session.partitions(table)
        storage.copy(self.session, table, copy)
        storage.drop_partition(self.session, table, {"dt": "open"})
        storage.restore(self.session, table, copy, had, [])
        self.expect(table, "ann", "bo")

    def list_folder(self) -> None:
        if not data_files(self.session.files(self.inbox())):
            raise SqlError(_("It listed no files in a folder that has one."))

    def load_file(self) -> None:
        table = f"{self.prefix}external_loaded"
        self.create(TableKind.EXTERNAL, table)
        with _watched(self.warehouse, self.warehouse.own_client, self.watch) as job:
            job.execute(f"load data inpath {literal(self.inbox())} into table {table}")
        _compare(self.session.execute(f"select count(*) from {quoted_name(table)}"), [(1,)])

    def read_view(self) -> None:
        view = f"{self.prefix}view"
        self.session.execute(f"create view {view} as select who from {self.source}")
        found = self.session.describe(view)
        if not found or short_name(self.source) not in found.view:
            raise SqlError(_("Hive did not give the view's query."))

    def stop_session(self) -> None:
        with connect(self.warehouse) as other:
            self.session.stop(other.handle)
            try:
                other.execute("select 1")
            except WarehouseError:
                return
        raise SqlError(_("The session was still open afterwards."))

    def inbox(self) -> str:
        """A folder with a file of one line."""
        table = f"{self.prefix}external_inbox"
        if self.session.columns(table) is None:
            self.create(TableKind.EXTERNAL, table)
        folder = layout.location_of(self.session, table)
        if self.warehouse.embedded:  # its inserts write no files
            put_file(self.warehouse, f"{folder}/part-0", b"ann\n")
        self.fill(table)
        return folder

    def create(self, kind: TableKind, table: str, keys: str = "") -> None:
        stored = TRANSACTIONAL if kind is TableKind.TRANSACTIONAL else "stored as textfile"
        external = "external " * (kind is TableKind.EXTERNAL)
        # Spark requires a location. This one is inside `source`, so it is dropped with that table.
        if external and self.warehouse.own_client == SPARK:
            folder = f"{layout.location_of(self.session, self.source)}/{short_name(table)}"
            stored += f" location {literal(folder)}"
        self.session.execute(f"create {external}table {table} (who string) {keys} {stored}")
        if storage.kind_of(self.session, table) is not kind:
            raise SqlError(_("The server made another kind of table."))

    def fill(self, table: str, partition: str = "") -> None:
        if not storage.has_rows(self.session, table):
            self.session.execute(f"insert into table {table} {partition} select 'ann'")
            self.expect(table, "ann")

    def expect(self, table: str, *names: str) -> None:
        rows = self.session.execute(f"select who from {quoted_name(table)}")
        _compare(sorted(rows), [(name,) for name in names])


def _compare(rows: list[tuple[Any, ...]], expected: list[tuple[Any, ...]]) -> None:
    if rows != expected:
        text = _("The server reported success, but the rows were {rows} instead of {expected}.")
        raise SqlError(text.format(rows=[row[0] for row in rows], expected=[row[0] for row in expected]))


class _Watched:
    """A session whose statements stop when `watch` raises."""

    def __init__(self, session: Session, watch: Watch) -> None:
        self._session, self._watch = session, watch

    def execute(self, sql: str) -> list[tuple[Any, ...]]:
        try:
            return self._session.execute(sql, self._watch)
        except ExecutionError:  # try once more: one lost container is no fault of the server
            return self._session.execute(sql, self._watch)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._session, name)


@contextlib.contextmanager
def _watched(warehouse: Warehouse, client: str | None, watch: Watch) -> Iterator[Session]:
    with connect(warehouse, client) as session:
        yield cast(Session, _Watched(session, watch))


def _drop_tables(session: Session, owner: str, number: int) -> None:
    name = re.compile(rf"{DATABASE}\.test_{owner}_(\d+)_\w+")
    for table in session.tables(DATABASE) if DATABASE in session.databases() else []:
        if (ours := name.fullmatch(table)) and int(ours[1]) <= number:
            _drop(session, table)


def _drop(session: Session, table: str) -> None:
    if "_external_" in table:
        # Make the drop delete its files. Hive 2 knows only the second setting, and some later servers allow
        # only the first.
        for setting in ("'external.table.purge' = 'true'", "'EXTERNAL' = 'FALSE'"):
            with contextlib.suppress(SqlError):
                session.execute(f"alter table {table} set tblproperties ({setting})")
    session.execute(f"drop {'view' if table.endswith('_view') else 'table'} if exists {table}")
