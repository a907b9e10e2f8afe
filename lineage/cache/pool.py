"""The processes that work out entries. One that fails costs only time: the caller does its tasks itself.

Each is a new interpreter. A fork is unsafe in a server with threads, and `multiprocessing` refuses to start
a process from a Celery worker. Each ends when its connection closes, so also if its parent is killed.
"""

import gc
import os
import subprocess
import sys
import zlib
from collections.abc import Callable, Mapping
from contextlib import suppress
from multiprocessing.connection import Connection, Pipe, wait
from pathlib import Path
from typing import Any, cast

from lineage.cache import entries
from lineage.cache.entries import Entry
from lineage.cache.store import VERSION

TASKS_TO_START = 60  # for each process. With fewer, starting it takes longer than it saves
TASKS_TO_SHARE = 20  # fewer are not worth sending the context to processes that have started

# It imports from where its parent does, and never from the current folder, which may be the repository.
_MAIN = """import sys
sys.path[:] = sys.argv[1:]
from lineage.cache import Cache, pool
with Cache(cores=1):
    pool.serve()"""


def usable_cores() -> int:
    """Those that this process may run on, or fewer if its container has a quota."""
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    with suppress(OSError, ValueError):
        quota, period = map(int, Path("/sys/fs/cgroup/cpu.max").read_text().split())
        return min(cores, -(-quota // period))
    return cores


class Pool:
    def __init__(self, cores: int) -> None:
        self.cores = cores
        self._processes: dict[Connection, subprocess.Popen] = {}
        self._waiting: dict[bytes, Connection] = {}  # who has each task
        self._done: dict[bytes, Entry | None] = {}

    def submit(self, function: Callable, context: object, tasks: Mapping[bytes, tuple[str, tuple]]) -> None:
        """Each task has its group. If there are too few, none is taken."""
        if len(tasks) < TASKS_TO_SHARE:
            return
        while self._waiting:  # a process reads no new tasks until it has sent all its entries
            self._receive(None)
        if not self._processes and (wanted := min(self.cores, len(tasks) // TASKS_TO_START)) > 1:
            with suppress(OSError):
                self._processes.update(_start() for _ in range(wanted))
        for number, connection in enumerate(connections := list(self._processes)):
            own = {
                key: task
                for key, (group, task) in tasks.items()
                if zlib.crc32(ascii(group).encode()) % len(connections) == number
            }
            try:
                connection.send_bytes(entries.pickled((VERSION, function, context, own)))
                self._waiting |= dict.fromkeys(own, connection)
            except (OSError, RecursionError):
                self._end(connection)

    def take(self, key: bytes) -> Entry | None:
        """Waits for a task's entry. None if no process had the task, or it failed."""
        if self._waiting:
            self._receive(0)  # a process stops while its connection is full
        while key in self._waiting:
            self._receive(None)
        return self._done.pop(key, None)

    def close(self) -> None:
        for connection in list(self._processes):
            self._end(connection)

    def _receive(self, timeout: float | None) -> None:
        while self._waiting and (ready := cast(list[Connection], wait(self._processes, timeout))):
            timeout = 0
            for connection in ready:
                try:
                    key, self._done[key] = connection.recv()
                    del self._waiting[key]
                except (EOFError, OSError):
                    self._end(connection)

    def _end(self, connection: Connection) -> None:
        process = self._processes.pop(connection)
        process.kill()
        process.wait()
        connection.close()
        self._waiting = {key: other for key, other in self._waiting.items() if other is not connection}


def _start() -> tuple[Connection, subprocess.Popen]:
    ours, theirs = Pipe()
    with theirs:
        command = [sys.executable, "-P", "-c", _MAIN, *sys.path]
        return ours, subprocess.Popen(command, stdin=theirs.fileno(), stderr=subprocess.DEVNULL)


def serve() -> None:
    gc.set_threshold(200_000)  # the syntax trees stay until the end
    connection: Any = Connection(sys.stdin.fileno())
    while True:
        version, function, context, tasks = connection.recv()
        if version != VERSION:
            return
        for key, task in tasks.items():
            entry = None
            with suppress(Exception):  # the caller meets the same error when it does the task itself
                entry = entries.make(function, context, task)[1]
            connection.send((key, entry))
        gc.freeze()
