"""What Linux tells of a process and of all that it has forked."""

import os
import re
from pathlib import Path


def children(pid: int) -> list[int]:
    return [int(child) for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]


def family(pid: int) -> list[int]:
    return [pid, *(each for child in children(pid) for each in family(child))]


def peak_memory(pid: int) -> int:
    """The sum of each process's peak, in MB. Pages that they share are counted once."""
    total = 0
    for each in family(pid):
        text = Path(f"/proc/{each}/status").read_text() + Path(f"/proc/{each}/smaps_rollup").read_text()
        kb = {name: int(size) for name, size in re.findall(r"^(\w+):\s*(\d+) kB", text, re.M)}
        total += kb["VmHWM"] - (kb["Rss"] - kb["Pss"])
    return total // 1024


def cpu_seconds(pid: int) -> float:
    stats = [Path(f"/proc/{each}/stat").read_text().rpartition(")")[2].split() for each in family(pid)]
    return sum(int(ticks) for stat in stats for ticks in stat[11:13]) / os.sysconf("SC_CLK_TCK")
