"""The processes that serve pages, since one Python process can use only one core.

The main process forks a supervisor before it starts any thread. The supervisor never has one, so it can
safely fork a web process at any time. Each process ends as soon as its parent has.
"""

import contextlib
import logging
import multiprocessing
import os
import signal
import socket
import sys
import threading
from collections.abc import Callable, Iterator
from functools import partial
from multiprocessing.connection import wait
from multiprocessing.process import BaseProcess
from typing import Any

from django.db import connections

from apps.base import main_process
from lineage.messages import InputError, Message

logger = logging.getLogger(__name__)

CAN_FORK = sys.platform == "linux"  # Windows has no fork, and macOS's system libraries crash after one
STOP_SIGNALS = {signal.SIGINT, signal.SIGTERM}
STOP_SECONDS = 10  # waitress gives its requests 5 to end
RESTART_SECONDS = 1  # so that a process that dies at its start is not forked in a busy loop
NICENESS = 5  # of the main process: when every core is busy, people's pages go before background work


@contextlib.contextmanager
def running(
    serve: Callable[[], None], count: int, sockets: list[socket.socket]
) -> Iterator[Callable[[], None]]:
    """Keep `count` processes in `serve`. Gives a function that waits until this process is interrupted."""
    connections.close_all()  # a database connection must not be shared
    inbox, outbox = main_process.socket_pair()
    supervisor = _fork(_supervise, partial(_serve_pages, serve, outbox), count)
    try:
        os.nice(NICENESS)  # the threads that start later inherit it
        for each in (outbox, *sockets):
            each.close()
        threading.Thread(target=_answer, args=[inbox], name="web requests", daemon=True).start()
        yield partial(_wait_for, supervisor)
    finally:
        _stop([supervisor])


def _answer(inbox: socket.socket) -> None:
    while True:
        main_process.answer(inbox)


def _wait_for(supervisor: BaseProcess) -> None:
    try:
        while supervisor.is_alive():
            supervisor.join(1)  # a signal that another thread took is handled only between two waits
    finally:
        supervisor.terminate()  # now, as the worker may be slow to stop
    if supervisor.exitcode:
        raise InputError(Message("The web processes were killed. Start Tierline again."))


def _supervise(serve: Callable[[], None], count: int) -> None:
    try:
        children = [_fork(serve) for _ in range(count)]
        while _parent() not in wait([_parent(), *(child.sentinel for child in children)]):
            if wait([_parent()], RESTART_SECONDS):
                break
            children = [child if child.is_alive() else _replace(child, serve) for child in children]
        os._exit(1)
    finally:
        _stop(multiprocessing.active_children())


def _replace(child: BaseProcess, serve: Callable[[], None]) -> BaseProcess:
    logger.warning("Web process %s ended with status %s. Starting another.", child.pid, child.exitcode)
    return _fork(serve)


def _serve_pages(serve: Callable[[], None], outbox: socket.socket) -> None:
    main_process.link = outbox
    threading.Thread(target=_end_with_parent, name="parent", daemon=True).start()
    serve()


def _end_with_parent() -> None:
    wait([_parent()])
    os._exit(1)


def _parent() -> int:
    """A handle that becomes ready when the parent ends, even by SIGKILL."""
    parent = multiprocessing.parent_process()
    assert parent
    return parent.sentinel


def _fork(function: Callable[..., None], *arguments: Any) -> BaseProcess:
    process = multiprocessing.get_context("fork").Process(target=_begin, args=(function, *arguments))
    signal.pthread_sigmask(signal.SIG_BLOCK, STOP_SIGNALS)  # until the child has its own handlers
    try:
        process.start()
    finally:
        signal.pthread_sigmask(signal.SIG_UNBLOCK, STOP_SIGNALS)
    return process


def _begin(function: Callable[..., None], *arguments: Any) -> None:
    for number in STOP_SIGNALS:
        signal.signal(number, _exit_once)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, STOP_SIGNALS)
    function(*arguments)


def _exit_once(number: int, frame: object) -> None:
    """Ctrl-C and systemd signal every process, and then its parent does so again."""
    for each in STOP_SIGNALS:
        signal.signal(each, lambda number, frame: None)
    sys.exit()


def _stop(processes: list[BaseProcess]) -> None:
    for process in processes:
        process.terminate()
    try:
        for process in processes:
            process.join(STOP_SECONDS)
    finally:
        for process in processes:
            process.kill()
