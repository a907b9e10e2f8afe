"""What the `demo` command does at its start: claiming a home, building its shop, and making the user."""

import contextlib
import datetime as dt
import logging
import os
import secrets
import threading
from collections.abc import Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor
from pathlib import Path

from django.conf import settings
from django.db import connection
from django.utils.translation import gettext as _
from pydantic import BaseModel
from tqdm import tqdm

from apps.accounts.models import User
from apps.accounts.permissions import Role
from apps.base import shutdown
from apps.catalog.models import Table
from apps.demo import shop
from apps.demo.sources import deliveries
from apps.warehouses.models import Warehouse
from lineage.messages import InputError, Message

DAYS = 16  # the report on three consecutive weeks needs 15
SCALES = range(1, 101)
PATIENCE_SECONDS = 48  # after which the shop is served while it loads
USER = "demo"
WAREHOUSE = "tierline-demo"

logger = logging.getLogger(__name__)


class Demo(BaseModel):
    first: dt.date
    scale: int
    built: bool = False

    @classmethod
    def find(cls) -> "Demo | None":
        return cls.model_validate_json(_file().read_bytes()) if _file().exists() else None

    def save(self) -> None:
        draft = _file().with_suffix(".new")
        draft.write_text(self.model_dump_json())
        draft.replace(_file())

    def rows(self) -> shop.Rows:
        return deliveries.generate([self.first + dt.timedelta(day) for day in range(DAYS)], self.scale)

    def warehouse(self) -> Warehouse:
        renamed = Warehouse.objects.filter(folder=WAREHOUSE).first()
        return renamed or Warehouse.objects.get_or_create(name=WAREHOUSE, defaults={"url": "embedded://"})[0]


def claim_home(today: dt.date, scale: int | None) -> Demo:
    """The home's shop, or a new one whose last date is yesterday."""
    if scale is not None and scale not in SCALES:
        raise InputError(
            Message("The scale must be from {least} to {most}.", least=SCALES[0], most=SCALES[-1])
        )
    if demo := Demo.find():
        if scale not in (None, demo.scale):
            message = Message(
                "The shop in {home} has the scale {scale}. For another, give a new folder as TIERLINE_HOME.",
                home=settings.HOME,
                scale=demo.scale,
            )
            raise InputError(message)
        return demo
    if Warehouse.objects.exists() or Table.objects.exists() or User.objects.exists():
        message = Message(
            "{home} is in use. Give the demo a new folder as TIERLINE_HOME.", home=settings.HOME
        )
        raise InputError(message)
    demo = Demo(first=today - dt.timedelta(DAYS), scale=scale or SCALES[0])
    demo.save()
    return demo


def allow_export() -> None:
    """Let this process run the shop's commands, with a stand-in for Sqoop. Nothing of it is stored."""
    settings.COMMAND_ROOTS = [*settings.COMMAND_ROOTS, shop.ETL]
    os.environ["PATH"] = os.pathsep.join([str(shop.HERE / "bin"), *os.get_exec_path()])


def new_password() -> str:
    user = User.objects.filter(username=USER).first() or User(username=USER, roles=[Role.ADMIN])
    password = secrets.token_urlsafe(12)
    user.set_password(password)
    user.save()
    return password


@contextlib.contextmanager
def building(demo: Demo) -> Iterator[None]:
    """Enter once the shop is built, or while a slow build goes on. Leaving stops it between two steps."""
    leaving = threading.Event()
    with ThreadPoolExecutor(1) as pool:
        try:
            if not demo.built:
                bar = tqdm(
                    total=100, desc=_("Loading the example shop"), bar_format="{l_bar}{bar}| {elapsed}"
                )
                with bar, contextlib.suppress(TimeoutError):
                    pool.submit(_build, demo, bar, leaving).result(PATIENCE_SECONDS)
            yield
        finally:
            leaving.set()


def _build(demo: Demo, bar: tqdm, leaving: threading.Event) -> None:
    def progress(share: float) -> None:
        if leaving.is_set() or shutdown.event.is_set():
            raise CancelledError
        bar.update(max(0, round(100 * share) - bar.n))

    with contextlib.closing(connection):
        try:
            shop.build(demo.warehouse(), demo.rows(), progress)
        except CancelledError:
            return
        except Exception:  # logged, because the caller may have stopped waiting for the result
            logger.exception("The example shop could not be built")
            raise
        demo.built = True
        demo.save()
        bar.update(100 - bar.n)


def _file() -> Path:
    return Path(settings.HOME) / "demo.json"
