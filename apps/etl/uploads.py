"""An import from the browser: received, read by a worker, previewed, then applied or discarded."""

import datetime as dt
import json
import logging
import os
from collections.abc import Mapping
from functools import partial
from pathlib import Path

from django.conf import settings
from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone
from pydantic import TypeAdapter

from apps.accounts.models import User
from apps.base import work
from apps.catalog.defining import lock_catalog
from apps.etl import changes
from apps.etl.importing import store
from apps.etl.models import Import, Repository
from apps.etl.reading import Code, Reading
from apps.etl.repositories import free_name, name_for
from lineage import archive
from lineage.files import decode
from lineage.messages import InputError, Message
from lineage.repository import Progress

logger = logging.getLogger(__name__)

LEASE = dt.timedelta(minutes=2)
LONGEST_WAIT = dt.timedelta(minutes=10)
PREVIEW_LIFE = dt.timedelta(days=1)
READING = TypeAdapter(Reading)
PREVIEW = TypeAdapter(changes.Preview)
State = Import.State


@transaction.atomic
def receive(row: Import, data: bytes, variables: Mapping[str, str], now: dt.datetime) -> None:
    """The upload and its variables may hold passwords, so they wait in a file that only we can read."""
    row.created_at = row.seen_at = now
    row.save()
    _file(row.pk).parent.mkdir(parents=True, exist_ok=True)
    with open(_file(row.pk), "wb", opener=partial(os.open, mode=0o600)) as file:
        file.writelines([json.dumps(variables).encode(), b"\n", data])


def _file(pk: int) -> Path:
    return settings.HOME / "uploads" / str(pk)


def read(pk: int) -> None:
    """Claim the import if it is waiting, and take it to a preview or a failure."""
    if not (claim := work.claim(Import.objects.filter(pk=pk), timezone.now())):
        return
    row, mine = claim.row, claim.mine
    try:
        reading = _read(row, lambda done, total: claim.beat(percent=95 * done // total))
        outcome = {"state": State.READY, "name": reading.name, "reading": READING.dump_json(reading).decode()}
        with transaction.atomic():
            outcome["preview"] = PREVIEW.dump_json(_store(row, reading, row.author)).decode()
            transaction.set_rollback(True)
    except work.Dropped:
        claim.give_back()
    except InputError as error:
        _end(mine, State.FAILED, error.message)
    except Exception:
        logger.exception("Import %s could not be read", pk)
        _end(mine, State.FAILED, work.CRASHED)
    else:
        if mine.update(**outcome, seen_at=timezone.now()):
            _file(pk).unlink(missing_ok=True)


def _read(row: Import, progress: Progress) -> Reading:
    try:
        variables, _, data = _file(row.pk).read_bytes().partition(b"\n")
    except FileNotFoundError:
        message = Message("The worker cannot find the upload. It must share TIERLINE_HOME with the server.")
        raise InputError(message) from None
    if row.origin == Repository.Origin.PASTED:
        code = Code.typed("pasted.sql", decode(data), row.database, json.loads(variables))
        return code.read_for_import(row.name, lambda read: free_name(f"pasted-{row.pk}"), progress)
    code = Code(row.filename, archive.unpack(data), row.database, json.loads(variables))
    return code.read_for_import(row.name, partial(name_for, path=Path(row.filename)), progress)


def _store(row: Import, reading: Reading, author: User | None) -> changes.Preview:
    lock_catalog()
    given: dict = {"origin": row.origin, "author": author, "database": row.database}
    return changes.caused_by(
        partial(store, reading.repository, reading.name, row.warehouse, **given), reading
    )


@transaction.atomic
def confirm(pk: int, digest: str, author: User) -> Message | None:
    """Apply the import if it changes just what the preview with this digest showed. If not, say why."""
    lock_catalog()
    ready = Import.objects.filter(pk=pk, state=State.READY)
    if not (row := ready.select_for_update().first()):
        return Message("This import is not waiting to be confirmed.")
    reading = READING.validate_json(row.reading)
    try:
        if reading.is_outdated():
            raise InputError(
                Message("Tables that this code uses have changed since it was read. Import it again.")
            )
        with transaction.atomic():
            preview = _store(row, reading, author)
            transaction.set_rollback(preview.digest != digest)
    except InputError as error:
        _end(ready, State.FAILED, error.message)
        return Message("Nothing was imported.")
    if preview.digest != digest:
        ready.update(preview=PREVIEW.dump_json(preview).decode())
        return Message("The catalog changed after that preview, so nothing was imported. Here is a new one.")
    ready.update(state=State.APPLIED, reading="")
    return None


def discard(pk: int) -> None:
    _end(Import.objects.filter(pk=pk, state__in=[*Import.UNREAD, State.READY]), State.DISCARDED)


def _end(imports: QuerySet[Import], state: str, error: Message | None = None) -> None:
    for pk in list(imports.values_list("pk", flat=True)):
        if imports.filter(pk=pk).update(state=state, error=error or "", reading="", preview=""):
            _file(pk).unlink(missing_ok=True)


def recover(now: dt.datetime) -> list[int]:
    """Retry or end what has stalled. Returns the imports that wait for a worker."""
    _end(work.reclaim(Import.objects.all(), LEASE, now), State.FAILED, work.ABANDONED)
    waiting = Import.objects.filter(state=State.WAITING)
    _end(waiting.filter(seen_at__lt=now - LONGEST_WAIT), State.FAILED, work.UNHEARD)
    _end(Import.objects.filter(state=State.READY, seen_at__lt=now - PREVIEW_LIFE), State.DISCARDED)
    _delete_strays()
    return list(waiting.values_list("pk", flat=True))


def _delete_strays() -> None:
    """A process that died between two steps can leave an upload behind."""
    files = {int(file.name): file for file in _file(0).parent.glob("*") if file.name.isdecimal()}
    for pk in Import.objects.filter(~Q(state__in=Import.UNREAD), pk__in=files).values_list("pk", flat=True):
        files[pk].unlink(missing_ok=True)
