"""The `tierline` command, which is `python manage.py` in a checkout."""

import atexit
import contextlib
import gc
import os
import signal
import sys
from pathlib import Path
from typing import NoReturn

from console import __version__
from console.usage import usage
from lineage.messages import gettext as _

# These commands do not read stored data, or manage its schema themselves.
NO_MIGRATION = {"check", "makemigrations", "migrate", "showmigrations", "makemessages"}


def main() -> None:
    try:
        _choose()
        sys.stdout.flush()
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)
    except BrokenPipeError:  # as after `| head`
        _leave(128 + signal.SIGPIPE)
    except OSError as error:  # such as a full disk
        print(_("Stopped by the system: {reason}").format(reason=error), file=sys.stderr)
        _leave(2)


def _leave(status: int) -> NoReturn:
    """Exit without an error, even if nothing more can be written to the output."""
    with contextlib.suppress(OSError):
        sys.stdout.flush()
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python complains as it exits
    sys.exit(status)


def _choose() -> None:
    match sys.argv[1:]:
        case [] | ["help" | "-h" | "--help"]:
            print(usage(Path(sys.argv[0]).name))
        case ["version" | "--version"]:
            print(f"tierline {__version__}")
        case ["help", command]:
            _run(command, ["--help"])
        case [command, *arguments]:
            _run(command, arguments)


def _run(command: str, arguments: list[str]) -> None:
    """Imports wait until here, since `lineage` needs none of Django."""
    if command == "lineage":
        from lineage.cli import main as lineage

        sys.exit(lineage(arguments))

    import django
    from django.core.management import execute_from_command_line, get_commands
    from django.db import OperationalError

    os.environ["DJANGO_SETTINGS_MODULE"] = "console.settings"  # not another project's, from the shell
    if command == "demo":
        os.environ["TIERLINE_HOME"] = os.environ.get("TIERLINE_HOME") or "~/.tierline-demo"
    django.setup()
    gc.freeze()  # or each full collection, and the exit, walks every module
    import console.celery  # noqa: F401  (makes it the app that tasks are sent through)
    from console import database
    from console.environment import refuse

    if command in ("worker", "beat"):
        from celery.bin.celery import celery

        celery.main(["-A", "console", command, *arguments])  # which exits
    if command not in get_commands():
        refuse(_("There is no command {command}. `--help` lists them.").format(command=command))
    if command not in NO_MIGRATION and not {"-h", "--help"} & set(arguments):
        database.prepare(check_key=command != "accept_secret_key")
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # as clean a stop as Ctrl-C
    if command == "import_etl":
        gc.disable()  # nearly every object lives until the end, so garbage collection only costs time
        atexit.register(gc.freeze)
    with database.refusing(OperationalError):
        execute_from_command_line([sys.argv[0], command, *arguments])
