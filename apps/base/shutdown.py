"""The event that says the process is shutting down. A thread cannot be killed, so long tasks watch it."""

import contextlib
import signal
import threading
from collections.abc import Iterator

event = threading.Event()


@contextlib.contextmanager
def deferred() -> Iterator[None]:
    """In this block, Ctrl-C and SIGTERM only set the event. `KeyboardInterrupt` is raised when it ends."""
    caught = []

    def catch(number: int, frame: object) -> None:
        caught.append(number)
        event.set()

    gets_signals = threading.current_thread() is threading.main_thread()
    usual = {each: signal.signal(each, catch) for each in (signal.SIGINT, signal.SIGTERM) if gets_signals}
    try:
        yield
    finally:
        for number, handler in usual.items():
            signal.signal(number, handler)
    if caught:
        event.clear()
        raise KeyboardInterrupt
