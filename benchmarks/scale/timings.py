"""Starts `serve`, times it with one user and then with many, and prints a table."""

import contextlib
import math
import os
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

MANAGE = Path(__file__).parents[2] / "manage.py"
HEADINGS = ["Median", "95th percentile", "Worst", "Target", "Mean CPU", "Slowest"]
MOST_MEMORY = 1024  # MB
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
        alone = _peak_memory(process)
        outcome = crowd.crowd(address, kinds, seconds)
        memory = _peak_memory(process)
    _row(f"{crowd.USERS} users: {len(outcome.visits)} pages", outcome.visits, "", "", "")
    _row(f"{crowd.USERS} users: {len(outcome.writes)} changes", outcome.writes, "", "", "")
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
    before = _cpu_seconds(process)
    seconds = [browser.visit(*visit) for visit in kind.visits]
    cpu = (_cpu_seconds(process) - before) / len(seconds)
    met = _percentile(seconds) < kind.target
    slowest = unquote_plus(kind.visits[seconds.index(max(seconds))][0]).partition("&up=")[0]
    _row(
        kind.name,
        seconds,
        f"{kind.target * 1000:.0f}{'' if met else ', missed'}",
        f"{cpu * 1000:.0f}",
        slowest[:80],
    )
    return met


def _row(name: str, seconds: list[float], *more: str) -> None:
    figures = [statistics.median(seconds), _percentile(seconds), max(seconds)] if seconds else [math.nan] * 3
    print("|", " | ".join([name, *(f"{each * 1000:.0f}" for each in figures), *more]), "|", flush=True)


def _percentile(seconds: list[float]) -> float:
    """The 95th, by nearest rank."""
    return sorted(seconds)[math.ceil(0.95 * len(seconds)) - 1]


def _peak_memory(process: subprocess.Popen) -> int:
    """In MB, as Linux tells it."""
    return int(re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())[0]) // 1024


def _cpu_seconds(process: subprocess.Popen) -> float:
    user, system = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")
