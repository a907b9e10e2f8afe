"""How a web process reaches the main process of `serve`, which has the worker and the embedded warehouse.

Requests go over a socket pair that was made before the fork. It has no address, so nothing else can reach it.
"""

import logging
import pickle
import socket
import threading
from collections.abc import Callable
from multiprocessing.connection import Connection, Pipe
from typing import Any

logger = logging.getLogger(__name__)

LONGEST_REQUEST = 2048  # bytes; a request holds a function's name and a few keys
SEND_SECONDS = 5

link: socket.socket | None = None  # set in web processes only


def socket_pair() -> tuple[socket.socket, socket.socket]:
    """The main process's end, and the one that web processes share. Datagrams never interleave."""
    inbox, outbox = socket.socketpair(type=socket.SOCK_DGRAM)
    outbox.settimeout(SEND_SECONDS)
    return inbox, outbox


def send(function: Callable[..., object], *arguments: Any) -> None:
    """Have the main process call a quick function, and do not wait for it."""
    assert link
    link.send(pickle.dumps((function, arguments)))


def connect(function: Callable[..., object], *arguments: Any) -> Connection:
    """Start `function(pipe, *arguments)` in a thread of the main process, and give the pipe's other end."""
    assert link
    ours, theirs = Pipe()
    with theirs:
        socket.send_fds(link, [pickle.dumps((function, arguments))], [theirs.fileno()])
    return ours


def answer(inbox: socket.socket) -> None:
    """Carry out the next request of a web process."""
    request, pipes, _flags, _address = socket.recv_fds(inbox, LONGEST_REQUEST, 1)
    function, arguments = pickle.loads(request)
    if pipes:
        threading.Thread(target=_call, args=(function, Connection(pipes[0]), *arguments), daemon=True).start()
    else:
        _call(function, *arguments)


def _call(function: Callable[..., object], *arguments: Any) -> None:
    try:
        function(*arguments)
    except Exception:
        logger.exception("A web process's request failed")
