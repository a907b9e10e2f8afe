"""What `serve` runs: pages, and with no Redis also the Celery worker and the ticker."""

import argparse
import contextlib
import gc
import socket
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from functools import partial
from typing import Any

import waitress
from django.conf import settings
from django.core.wsgi import get_wsgi_application
from django.urls import reverse
from django.utils.translation import gettext as _
from waitress.adjustments import Adjustments

from apps.alerts.delivery import site
from apps.base import shutdown
from console import web_processes
from console.celery import app
from lineage.messages import InputError, Message

PAGE_THREADS = 16  # in a single process; each of several has half as many
BACKLOG = 1024  # connections that wait to be accepted
# After each query a thread waits this long for its turn, perhaps with SQLite's write lock. Python's is 0.005.
SWITCH_SECONDS = 0.001
LAST_PORT = 65535


def port_argument(text: str) -> int:
    """A port from 1 to 65535. The system would wrap a larger number round, and pick any port for 0."""
    if not (text.isdecimal() and 1 <= int(text) <= LAST_PORT):
        reason = _("{name} must be a whole number from {least} to {most}.")
        raise argparse.ArgumentTypeError(reason.format(name="PORT", least=1, most=LAST_PORT))
    return int(text)


def serve(host: str, port: int, tell: Callable[[str], object], token: str = "", processes: int = 1) -> None:
    """Serve until interrupted or terminated. The `token` is the one that makes the first admin.

    Several `processes` are forked from this one, so it must not have started a thread.
    """
    sys.setswitchinterval(SWITCH_SECONDS)
    sockets = _listen(host, port)
    address = _address(host, port)
    settings.SITE_URL = settings.SITE_URL or address
    site.remember(settings.SITE_URL)
    setup = settings.SITE_URL + reverse("setup:first_admin")  # which also imports every view
    work = contextlib.nullcontext() if settings.REDIS_URL else working()
    # Ctrl-C may come while the worker starts.
    with contextlib.suppress(KeyboardInterrupt), _pages(sockets, processes) as run, work:
        tell(_("Tierline is at {address}").format(address=address))
        if token:
            link = f"{setup}?token={token}"
            tell(_("Make the admin at {link}\nSet-up token: {token}").format(link=link, token=token))
        run()


def _listen(host: str, port: int) -> list[socket.socket]:
    """A socket for each of the host's addresses."""
    try:
        addresses = Adjustments(host=host, port=port).listen
        return [socket.create_server(each[3], family=each[0], backlog=BACKLOG) for each in addresses]
    except (OSError, ValueError) as error:
        message = Message("Cannot listen on {host}:{port}: {cause}", host=host, port=port, cause=error)
        raise InputError(message) from error


def _pages(sockets: list[socket.socket], count: int) -> AbstractContextManager[Callable[[], None]]:
    """Gives a function that keeps the pages served, in this process or in `count` others."""
    application = get_wsgi_application()
    gc.collect()
    gc.freeze()  # or each full collection walks every module, in the middle of a page

    def run(threads: int) -> None:
        waitress.create_server(application, sockets=sockets, threads=threads, **_behind_proxy()).run()

    if count == 1 or not web_processes.CAN_FORK:
        return contextlib.nullcontext(partial(run, PAGE_THREADS))
    return web_processes.running(partial(run, PAGE_THREADS // 2), count, sockets)


def _address(host: str, port: int) -> str:
    if host in ("0.0.0.0", "::", "*"):  # every interface, which no link can name
        host = socket.gethostname()
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def _behind_proxy() -> dict[str, Any]:
    """Waitress takes the client's address and protocol from this peer alone, and drops others' claims."""
    if not settings.TRUSTED_PROXY:
        return {}
    return {
        "trusted_proxy": settings.TRUSTED_PROXY,
        "trusted_proxy_headers": "x-forwarded-for x-forwarded-proto",
    }


@contextlib.contextmanager
def working() -> Iterator[None]:
    """Run Celery's tasks and its schedule in threads of this process."""
    shutdown.event.clear()
    worker = app.WorkController(without_heartbeat=True, without_mingle=True, without_gossip=True)
    threading.Thread(target=worker.start, name="worker", daemon=True).start()
    ticker = threading.Thread(target=tick, name="ticker", daemon=True)
    ticker.start()
    try:
        yield
    finally:
        shutdown.event.set()
        ticker.join()
        worker.stop()


def tick() -> None:
    """Stands in for `celery beat`."""
    due = dict.fromkeys(settings.CELERY_BEAT_SCHEDULE, 0.0)
    while not shutdown.event.wait(0.2):
        for name, entry in settings.CELERY_BEAT_SCHEDULE.items():
            if time.monotonic() >= due[name]:
                due[name] = time.monotonic() + entry["schedule"]
                app.send_task(entry["task"], **entry.get("options", {}))
