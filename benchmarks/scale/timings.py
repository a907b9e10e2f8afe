"""Starts `serve`, times it with one user and then with many, and prints a table."""

import contextlib
import math
import re
import statistics
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from random import Random
from urllib.parse import unquote_plus

from django.conf import settings
from django.db import connection

from benchmarks.scale import crowd, visits
from benchmarks.scale.browser import Browser
from benchmarks.scale.database import PASSWORD, USER
from benchmarks.scale.processes import cpu_seconds, peak_memory

MANAGE = Path(__file__).parents[2] / "manage.py"
HEADINGS = ["Median", "95th percentile", "Worst", "Target", "Mean CPU", "Slowest"]
MOST_MEMORY = 1024  # MB
CROWD_TARGET = 1  # seconds, at the 95th percentile
LOG_ENTRY = re.compile(r"^\d{4}-\d\d-\d\d .*", re.M)  # only warnings and errors are logged


def measure(port: int, count: int, seconds: float) -> bool:
    """Whether every target was met."""
    kinds, log = visits.kinds(count, Random(1)), settings.HOME / "serve.log"
    print(f"| {connection.display_name}, ms | {' | '.join(HEADINGS)} |\n|{'---|' * (len(HEADINGS) + 1)}")
    with serving(port, log) as (address, process):
        browser = Browser(address, USER, PASSWORD)
        for kind in kinds:
            browser.visit(*kind.visits[-1])  # the first of a kind compiles its templates
        met = [_time(browser, kind, process) for kind in kinds]
        alone = peak_memory(process.pid)
        outcome = crowd.crowd(address, kinds, seconds)
        memory = peak_memory(process.pid)
    for name, times in (("pages", outcome.visits), ("changes", outcome.writes)):
        met.append(_row(f"{crowd.USERS} users: {len(times)} {name}", times, CROWD_TARGET, "", ""))
    errors = [*browser.errors, *outcome.errors, *LOG_ENTRY.findall(log.read_text())]
    print(f"\nPeak memory: {alone} MB with one user, {memory} MB with {crowd.USERS}.")
    print(f"Meanwhile: {outcome.requests} requests, {outcome.runs} runs and {outcome.results} rule results.")
    print(f"Errors in answers, runs, results and {log}: {len(errors)}.", *errors[:20], sep="\n  ")
    return all(met) and memory < MOST_MEMORY and not errors


@contextlib.contextmanager
def serving(port: int, log: Path) -> Iterator[tuple[str, subprocess.Popen]]:
    command = [sys.executable, MANAGE, "serve", "--host", "127.0.0.1", "--port", str(port)]
    with log.open("w") as errors, subprocess.Popen(command, stdout=subprocess.PIPE, stderr=errors) as process:
        try:
            if not process.stdout.readline():  # it tells its address once it listens
                sys.exit(log.read_text())
            yield f"http://127.0.0.1:{port}", process
        finally:
            process.terminate()


def _time(browser: Browser, kind: visits.Kind, process: subprocess.Popen) -> bool:
    before = cpu_seconds(process.pid)
    seconds = [browser.visit(*visit) for visit in kind.visits]
    cpu = (cpu_seconds(process.pid) - before) / len(seconds)
    slowest = unquote_plus(kind.visits[seconds.index(max(seconds))][0]).partition("&up=")[0]
    return _row(kind.name, seconds, kind.target, f"{cpu * 1000:.0f}", slowest[:80])


def _row(name: str, seconds: list[float], target: float, *more: str) -> bool:
    """Print a line of the table, and give whether its target was met."""
    figures = [statistics.median(seconds), _percentile(seconds), max(seconds)] if seconds else [math.nan] * 3
    met = figures[1] < target
    cells = [*(f"{each * 1000:.0f}" for each in figures), f"{target * 1000:.0f}{'' if met else ', missed'}"]
    print("|", " | ".join([name, *cells, *more]), "|", flush=True)
    return met


def _percentile(seconds: list[float]) -> float:
    """The 95th, by nearest rank."""
    return sorted(seconds)[math.ceil(0.95 * len(seconds)) - 1]
