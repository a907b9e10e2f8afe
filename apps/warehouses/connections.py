"""From a stored warehouse to a session on it."""

import contextlib
import time
from collections import deque
from collections.abc import Callable, Collection
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import TypeVar

from django.utils import translation

from apps.base import main_process
from apps.base.fields import Unreadable
from apps.warehouses.address import EMBEDDED, SPARK, HiveAddress, hive_address
from apps.warehouses.embedded import EmbeddedSession, folder_of
from apps.warehouses.embedded_proxy import EmbeddedProxy
from apps.warehouses.hive.session import REPLY_SECONDS, HiveSession
from apps.warehouses.hive.spark import SparkSession
from apps.warehouses.models import Warehouse
from apps.warehouses.session import (
    CannotConnect,
    Reader,
    Session,
    SettingRefused,
    Unreachable,
    WarehouseError,
)
from apps.warehouses.trino.address import TRINO, trino_address
from apps.warehouses.trino.session import TrinoSession
from lineage.messages import Message

TEST_SECONDS = 15
TABLES_A_SESSION = 8  # for fewer, opening another session takes longer than it saves

Answer = TypeVar("Answer")


def connect(
    warehouse: Warehouse, client: str | None = None, reply_seconds: float = REPLY_SECONDS, queue: str = ""
) -> Session:
    """A new session on the engine of a job's `client`. For Tierline's own statements, give no client.

    `queue` replaces the address's YARN queue. A Spark server has one queue for all its sessions.
    """
    engine = client or warehouse.own_client
    url = warehouse.urls.get(engine)
    if not url:
        reason = Message(
            "The warehouse {name} has no address for {client}, and a job runs only on its own engine.",
            name=warehouse.name,
            client=engine,
        )
        raise CannotConnect(reason)
    _check_readable(warehouse, url)
    if url == EMBEDDED:
        return (EmbeddedProxy if main_process.link else EmbeddedSession)(folder_of(warehouse))
    if engine == SPARK:
        start: Callable[[], HiveSession] = partial(SparkSession, hive_address(url), reply_seconds)
    else:
        start = partial(
            HiveSession if client else _own_session, hive_address(url).in_queue(queue), reply_seconds
        )
    session = start()
    session.spares = [start] * warehouse.max_queries
    return session


def _own_session(address: HiveAddress, reply_seconds: float) -> HiveSession:
    session = HiveSession(address, reply_seconds)
    # Strict mode refuses to read a whole table, as checkpoints and some rules must. Jobs stay under it.
    with contextlib.suppress(SettingRefused):
        session.execute("set hive.mapred.mode=nonstrict")
    return session


def ask_each(
    session: Session, warehouse: Warehouse, ask: Callable[[Session, str], Answer], tables: Collection[str]
) -> dict[str, Answer]:
    """Ask about each table. Many are asked about side by side, so `ask` must not use Tierline's database."""
    count = 1 if warehouse.embedded else min(warehouse.max_queries, len(tables) // TABLES_A_SESSION)
    left, answers, language = deque(sorted(tables)), {}, translation.get_language()

    def work(own: Session) -> None:
        try:
            while table := next_table():
                answers[table] = ask(own, table)
        finally:
            left.clear()  # after an error, the other sessions stop too

    def next_table() -> str:
        try:
            return left.popleft()
        except IndexError:
            return ""

    def help_out() -> None:
        with translation.override(language):
            try:
                own = connect(warehouse)
            except WarehouseError:  # a server may limit each user's sessions
                return
            with own:
                work(own)

    with ThreadPoolExecutor(max(count, 1)) as pool:
        helpers = [pool.submit(help_out) for _other in range(count - 1)]
        work(session)
    for helper in helpers:
        helper.result()
    return answers


def connect_for_queries(warehouse: Warehouse, dialect: str, reply_seconds: float = REPLY_SECONDS) -> Reader:
    """A new session for a person's query, in one of the warehouse's `dialects`."""
    return _trino(warehouse, reply_seconds) if dialect == TRINO else connect(warehouse, None, reply_seconds)


def problem_with(warehouse: Warehouse, client: str) -> WarehouseError | None:
    """The error from logging in and running a trivial query, if any. It gives up after `TEST_SECONDS`."""
    try:
        if client == TRINO:
            with _trino(warehouse, TEST_SECONDS) as trino:
                _try_a_query(trino, "show schemas")  # which needs the catalog
        else:
            with connect(warehouse, client, TEST_SECONDS) as session:
                _try_a_query(session, "select 1")
    except WarehouseError as error:
        return error
    return None


def _trino(warehouse: Warehouse, reply_seconds: float) -> TrinoSession:
    if not warehouse.trino_url:
        raise CannotConnect(Message("The warehouse {name} has no Trino address.", name=warehouse.name))
    _check_readable(warehouse, warehouse.trino_url)
    return TrinoSession(trino_address(warehouse.trino_url), reply_seconds)


def _check_readable(warehouse: Warehouse, url: str) -> None:
    if isinstance(url, Unreadable):
        reason = Message(
            "The address of {name} was saved with another secret key. "
            "Restore that key, or enter the address again on the Warehouses page.",
            name=warehouse.name,
        )
        raise CannotConnect(reason)


def _try_a_query(session: Reader, sql: str) -> None:
    """A query that is still waiting at the deadline passes, since Hive compiles one statement at a time."""
    deadline = time.monotonic() + TEST_SECONDS

    def give_up(lines: list[str]) -> None:
        if time.monotonic() > deadline:
            raise Unreachable

    try:
        session.execute(sql, give_up)
    except Unreachable:
        if time.monotonic() < deadline:
            raise
