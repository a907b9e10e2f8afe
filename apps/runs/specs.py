"""Questions about what a job reads and writes. Plain Python, so the planner may ask them too."""

import datetime as dt
from collections.abc import Iterable

from lineage.model import Job, Mode, Read, Write


def undated(*jobs: Job) -> set[str]:
    """The tables that they write as a whole, and not one date at a time."""
    return {write.table for job in jobs for write in job.writes if not write.mode.dated}


def cumulative(job: Job) -> set[str]:
    """The tables that it adds to."""
    added_to = {write.table for write in job.writes if write.mode != Mode.SNAPSHOT}
    return undated(job) & (added_to | {read.table for read in job.reads if read.before_write})


def carried(jobs: Iterable[Job]) -> set[str]:
    """The tables that a job adds to, and the snapshots that a script reads before it replaces them."""
    jobs = list(jobs)
    read_first = {read.table for job in jobs for read in job.reads if read.before_write}
    return (undated(*jobs) & read_first).union(*map(cumulative, jobs))


def moves(job: Job) -> list[Write]:
    """Its `load data inpath`, which leaves no files where it found them."""
    return [write for write in job.writes if write.path and not write.local]


def attached(job: Job) -> set[str]:
    """The tables to which it only adds partitions, over files that are in place."""
    return {write.table for write in job.writes if write.mode is Mode.ATTACH}


def in_window(read: Read, date: dt.date, other: dt.date) -> bool:
    """Whether a run for `date` reads the partition of `other`."""
    offset = (other - date).days
    last = min(read.last or 0, -1 if read.before_write else 0)
    return offset <= last and (read.first is None or offset >= read.first)
