"""The operations that Tierline relies on, and what it means if one does not work."""

import enum
from typing import NamedTuple

from django.utils.translation import gettext_lazy as _

from apps.runs.storage import TableKind


class Operation(enum.StrEnum):
    QUERY = "query"
    CREATE = "create"
    READ_ALL = "read_all"
    CHECKPOINT = "checkpoint"
    CREATE_KIND = "create_kind"
    EMPTY = "empty"
    PUT_BACK = "put_back"
    EMPTY_OVERWRITE = "empty_overwrite"
    LIST = "list"
    LOAD = "load"
    VIEW = "view"
    STOP = "stop"
    DROP = "drop"


ESSENTIAL = {
    *(Operation.QUERY, Operation.CREATE, Operation.READ_ALL),
    *(Operation.CHECKPOINT, Operation.EMPTY, Operation.PUT_BACK),
}
KINDS = {
    TableKind.MANAGED: _("managed tables"),
    TableKind.EXTERNAL: _("external tables"),
    TableKind.TRANSACTIONAL: _("transactional tables"),
}
# Each operation's title, and what it means for users if the operation does not work.
TEXTS = {
    Operation.QUERY: (
        _("Run a query and read its rows"),
        _("Jobs and rules cannot run at this address."),
    ),
    Operation.CREATE: (
        _("Create and fill a table in tierline_checkpoints"),
        _(
            "Nothing more could be tried, and a run that needs a backup or a checkpoint fails. "
            "Let this login create that database, or make it the owner."
        ),
    ),
    Operation.READ_ALL: (
        _("Read all partitions of a table at once"),
        _("Checkpoints and some rules fail. Let this login set hive.mapred.mode."),
    ),
    Operation.CHECKPOINT: (
        _("Make a checkpoint and restore it"),
        _("Loads and reruns of undated tables may fail. Tierline checks each copy and each restore."),
    ),
    Operation.CREATE_KIND: (
        _("Create a table to test"),
        _("Nothing is known of such tables here, so Tierline backs up and empties them first."),
    ),
    Operation.EMPTY: (
        _("Empty a partition"),
        _(
            "A run that must empty such a table fails before it writes anything. "
            "Let this login set hive.merge.tezfiles, and use load data."
        ),
    ),
    Operation.PUT_BACK: (
        _("Back up a date and put it back"),
        _("Tierline refuses to empty such a table while it has rows."),
    ),
    Operation.EMPTY_OVERWRITE: (
        _("Overwrite with no rows, leaving none"),
        _("Tierline backs up and empties such a table before a job overwrites it. Reruns take longer."),
    ),
    Operation.LIST: (
        _("List a folder"),
        _("Tierline cannot see whether files are complete. It tries the load, and waits if there are none."),
    ),
    Operation.LOAD: (
        _("Load a file into a table"),
        _("A job with load data fails too, unless this login may move that job's files."),
    ),
    Operation.VIEW: (
        _("Create a view and read its query"),
        _("Sync may not find the lineage of views."),
    ),
    Operation.STOP: (
        _("End one session from another"),
        _("If a worker dies during a query, its table is held until that query is known to have ended."),
    ),
    Operation.DROP: (
        _("Drop the test's own tables"),
        _("Old checkpoints and backups may stay too. The next test tries again."),
    ),
}


class OperationOutcome(NamedTuple):
    operation: Operation
    kind: TableKind | None = None
    client: str = ""
    passed: bool = True
    reason: str = ""  # the warehouse's error, which can quote only the test's own rows

    @property
    def subject(self) -> tuple[Operation, TableKind | None, str]:
        return self.operation, self.kind, self.client

    @property
    def title(self) -> str:
        cases = [str(each) for each in (self.kind and KINDS[self.kind], self.client) if each]
        return str(TEXTS[self.operation][0]) + (f" ({', '.join(cases)})" if cases else "")

    @property
    def consequence(self) -> str:
        return "" if self.passed else str(TEXTS[self.operation][1])

    @property
    def unsafe(self) -> bool:
        return not self.passed and self.operation in ESSENTIAL

    @property
    def state(self) -> str:
        return "passed" if self.passed else "failed" if self.unsafe else "warning"

    @property
    def label(self) -> str:
        return str(_("Works") if self.passed else _("Fails") if self.unsafe else _("Limited"))
