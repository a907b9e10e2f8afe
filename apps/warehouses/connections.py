"""From a stored warehouse to a session on it."""

import contextlib
import time

from django.utils.translation import gettext as _

from apps.base.fields import Unreadable
from apps.warehouses.address import EMBEDDED, SPARK, hive_address
from apps.warehouses.embedded.files import folder_of
from apps.warehouses.embedded.session import EmbeddedSession
from apps.warehouses.hive import REPLY_SECONDS, HiveSession
from apps.warehouses.models import Warehouse
from apps.warehouses.session import Session, SettingRefused, SqlError, Unreachable, WarehouseError
from apps.warehouses.spark import SparkSession

TEST_SECONDS = 15


def connect(warehouse: Warehouse, client: str | None = None, reply_seconds: float = REPLY_SECONDS) -> Session:
    """A new session for a job's client, since engines differ. Tierline's own statements name none."""
    engine = client or warehouse.own_client
    url = warehouse.urls.get(engine)
    if not url:
        text = _("The warehouse {name} has no address for {client}, and a job runs only on its own engine.")
        raise SqlError(text.format(name=warehouse.name, client=engine))
    if isinstance(url, Unreadable):
        text = _(
            "The address of {name} was saved with another secret key. "
            "Restore that key, or enter the address again on the Warehouses page."
        )
        raise SqlError(text.format(name=warehouse.name))
    if url == EMBEDDED:
        return EmbeddedSession(folder_of(warehouse))
    if engine == SPARK:
        return SparkSession(hive_address(url), reply_seconds)
    session = HiveSession(hive_address(url), reply_seconds)
    if not client:
        # Strict mode refuses to read a whole table, as checkpoints and some rules must. Jobs stay under it.
        with contextlib.suppress(SettingRefused):
            session.execute("set hive.mapred.mode=nonstrict")
    return session


def problem_with(warehouse: Warehouse, client: str) -> WarehouseError | None:
    """Why the login or a trivial query fails, found soon enough for someone who waits at a page."""
    try:
        with connect(warehouse, client, TEST_SECONDS) as session:
            _try_a_query(session)
    except WarehouseError as error:
        return error
    return None


def _try_a_query(session: Session) -> None:
    """One that only has to wait is no fault: Hive compiles one statement at a time."""
    deadline = time.monotonic() + TEST_SECONDS

    def give_up(lines: list[str]) -> None:
        if time.monotonic() > deadline:
            raise Unreachable

    try:
        session.execute("select 1", give_up)
    except Unreachable:
        if time.monotonic() < deadline:
            raise
