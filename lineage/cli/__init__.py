"""The `lineage` command. It needs no database or warehouse, so it does not start Django."""

import argparse
import gc
import os
import sys
from pathlib import Path

from tqdm import tqdm

from lineage.cache import Cache
from lineage.changes import SEVERITIES, compare
from lineage.cli import change_formats, formats
from lineage.files.archive import files_at
from lineage.messages import InputError
from lineage.messages import gettext as _
from lineage.model import Repository
from lineage.repository import read_files

FORMATS = {"text": formats.as_text, "tsv": formats.as_tsv, "json": formats.as_json}
CHANGE_FORMATS = {
    "text": change_formats.as_text,
    "tsv": change_formats.as_tsv,
    "json": change_formats.as_json,
}
BAR_DELAY = 1  # seconds; a short read shows no bar


def main(argv: list[str]) -> int:
    try:
        options = _parser().parse_args(argv)
    except SystemExit as stop:
        return int(stop.code or 0)
    gc.disable()  # nearly every object lives until the end, so garbage collection only costs time
    try:
        text, severities = _report(options)
    except InputError as error:
        print(error.message.say(_), file=sys.stderr)
        return 2
    finally:
        gc.freeze()
        gc.enable()
    _write(text, sys.stdout.encoding if sys.stdout.isatty() else "utf-8")  # programs get UTF-8 in any locale
    failing = SEVERITIES[: SEVERITIES.index(options.fail_on) + 1] if options.fail_on else ()
    return int(not severities.isdisjoint(failing))


def _report(options: argparse.Namespace) -> tuple[str, set[str]]:
    """What to print, and the severities in it."""
    repository = _read(options.path, options)
    if options.against is None:
        return FORMATS[options.format](repository), {finding.severity for finding in repository.findings}
    changes = compare(_read(options.against, options), repository)
    return CHANGE_FORMATS[options.format](changes), {change.severity for change in changes}


def _read(path: str, options: argparse.Namespace) -> Repository:
    shape = "{l_bar}{bar}| {elapsed}"
    title = _("Reading {path}").format(path=path)
    # `disable=None` draws it only on a terminal.
    with tqdm(desc=title, total=100, bar_format=shape, delay=BAR_DELAY, leave=False, disable=None) as bar:

        def progress(done: int, total: int) -> None:
            bar.update(100 * done // total - bar.n)

        # A comparison keeps each script's SQL jobs, to say what changed in their SQL.
        files, commands = files_at(Path(path)), options.against is None
        with Cache():
            return read_files(
                files, options.database, dict(options.var), progress=progress, commands=commands
            )


def _write(text: str, encoding: str) -> None:
    try:
        sys.stdout.buffer.write(f"{text}\n".encode(encoding, "replace"))  # a file's name may not be Unicode
        sys.stdout.flush()
    except BrokenPipeError:  # as after `| head`; Python would complain again when it exits
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="tierline lineage",
        description=_("Read an ETL repository into tables, jobs, edges and findings."),
    )
    parser.add_argument(
        "path", metavar="PATH", help=_("a folder, a zip, or one script or SQL file; nothing in it is run")
    )
    parser.add_argument(
        "--database", default="default", metavar="NAME", help=_("the database where no USE names one")
    )
    parser.add_argument(
        "--var",
        action="append",
        default=[],
        type=variable,
        metavar="NAME=VALUE",
        help=_("a variable that is set outside the repository; '${date}' is the date being loaded"),
    )
    parser.add_argument(
        "--against", metavar="OLD", help=_("say what changed since this version, and what that reaches")
    )
    parser.add_argument("--format", choices=FORMATS, default="text")
    parser.add_argument(
        "--fail-on", choices=SEVERITIES, help=_("exit with 1 if a finding or change is this severe, or worse")
    )
    return parser


def variable(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not (name and equals):
        raise argparse.ArgumentTypeError(_("{text!r} is not NAME=VALUE").format(text=text))
    return name, value
