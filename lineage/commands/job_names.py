"""The names of command jobs, which stay the same when their commands are edited."""

import posixpath
from collections import Counter
from collections.abc import Mapping
from itertools import pairwise
from pathlib import PurePosixPath

from lineage.commands import programs
from lineage.commands.units import Unit
from lineage.model import Job
from lineage.sql.names import short_name


def name_jobs(jobs: Mapping[Unit, Job], taken: set[str]) -> None:
    """Each takes its script's name and its subject, with the script's folders if another has the same."""
    short = {unit: f"{PurePosixPath(unit.file).stem}:{_subject(unit, job)}" for unit, job in jobs.items()}
    claims = Counter([*taken, *short.values()])
    for unit, job in jobs.items():
        name = short[unit]
        if len(unit.drafts) == 1 and unit.drafts[0].job.name not in taken:
            name = unit.drafts[0].job.name
        elif claims[name] > 1:
            name = ".".join([*PurePosixPath(unit.file).parent.parts, name])
        numbered = (name if number == 1 else f"{name}:{number}" for number in range(1, len(taken) + 2))
        job.name = next(each for each in numbered if each not in taken)
        taken.add(job.name)


def _subject(unit: Unit, job: Job) -> str:
    tables = (
        {each.table for each in job.writes} | {e.table for e in job.imports} | {e.table for e in job.exports}
    )
    if len(tables) == 1:
        verb = "" if job.writes else "import_" if job.imports else "export_"
        return verb + short_name(tables.pop())
    node = PurePosixPath(unit.start.nodes[0].name.rpartition(":")[2]).stem if unit.start.is_inline else ""
    if node and not node.isdecimal():  # a crontab line has only its number, which an edit changes
        return node
    if unit.script or len(unit.work) > 1 or not unit.work[0].words:
        invocation = unit.script or unit.start.invocation
        arguments = () if invocation.takes_password else invocation.arguments
        return next((each for each in arguments if each.replace("-", "_").isidentifier()), "all")
    words = unit.work[0].words
    named = [after.rpartition(".")[2] for word, after in pairwise(words) if word in ("--class", "--table")]
    named += (
        PurePosixPath(word).stem for word in words[1:] if word.endswith((".py", ".jar", ".json", ".sh"))
    )
    return posixpath.basename(named[0]) if named else programs.name_of(words)
