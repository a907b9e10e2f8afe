"""The server's log, which people read who have no grant on the warehouse's rows."""

import logging
from collections.abc import Iterator

from apps.warehouses.session import CannotConnect, SqlError
from lineage.messages import HIDDEN

# A warehouse may quote a row, and Python's own errors repeat the value that they were given.
QUOTING = (SqlError, ValueError, KeyError)


class Formatter(logging.Formatter):
    """An error that may quote a row is logged with its type and its traceback, but not its text."""

    def format(self, record: logging.LogRecord) -> str:
        text = super().format(record)
        chain = list(_chain(record.exc_info[1] if record.exc_info else None))
        # All of the chain or none: a driver's error says the same as the one that was made from it.
        if any(isinstance(each, QUOTING) and not isinstance(each, CannotConnect) for each in chain):
            for error in sorted(chain, key=lambda each: -len(str(each))):
                name = type(error).__name__
                text = text.replace(repr(error), f"{name}({HIDDEN})")  # as Celery writes it
                text = text.replace(f"{name}: {error}", f"{name}: {HIDDEN}")
        return text


def _chain(error: BaseException | None) -> Iterator[BaseException]:
    seen = set()
    while error is not None and id(error) not in seen:
        seen.add(id(error))
        yield error
        error = error.__cause__ or error.__context__
