"""Crontab lines: in a crontab or a README, or as a comment in the script that they run."""

import re
from collections import defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import islice, pairwise

from cronsim import CronSim, CronSimError

from lineage.files import CODE, Files
from lineage.readers.interface import ReaderInput, ReaderOutput, Trigger

_NAMED = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}
_FIELD = r"(?:[\d*?,/#L-]|jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec|sun|mon|tue|wed|thu|fri|sat){1,100}"
_LINE = re.compile(
    rf"(?<![\w*/,.-])(?P<times>{'|'.join(_NAMED)}|[\d*][\d*,/-]{{0,200}}(?:[ \t]+{_FIELD}){{4,6}})"
    r"(?![\w/.])(?P<command>.*)",
    re.I,
)
_TABLE = re.compile(r"cron[^/]*(?:/[^/.]*)?$|readme[^/]*$", re.I)


def read(given: ReaderInput) -> ReaderOutput:
    return ReaderOutput(triggers=read_triggers(given.files))


def read_triggers(files: Files) -> dict[str, list[Trigger]]:
    """The crontab lines of the repository, by the file that they run."""
    triggers = defaultdict(list)
    for path in files:
        if path.lower().endswith(CODE) or _TABLE.search(path):
            for trigger in triggers_in(path, files.read_or_report(path, [])):
                named = [found for word in trigger.words if (found := files.find(word, path))]
                for each in named or ([] if any(w.endswith(CODE) for w in trigger.words) else [path]):
                    triggers[each].append(trigger)
    return triggers


def triggers_in(path: str, text: str) -> Iterator[Trigger]:
    """In a script only comments are read. In a crontab, comments are disabled lines and are skipped."""
    in_code = path.lower().endswith(CODE)
    for number, line in enumerate(text.split("\n"), 1):
        is_comment = line.lstrip().startswith(("#", "--"))
        found = _LINE.search(line) if is_comment == in_code and ("*" in line or "@" in line) else None
        if found and (daily := _is_daily(found["times"])) is not None:
            words = re.findall(r"[^\s;&|<>'\"`()]+", found["command"])
            yield Trigger(found["times"], daily, tuple(words), path, number)


def _is_daily(times: str) -> bool | None:
    """None if it is no cron expression. Quartz, which Azkaban uses, puts seconds first and has a `?`."""
    fields = _NAMED.get(times.lower(), times).split()
    days = fields[3:6] if "?" in fields else fields[2:5]
    try:
        times_due = CronSim(" ".join(["0 0", *days]).replace("?", "*"), datetime(2024, 1, 1, tzinfo=UTC))
    except CronSimError:
        return None
    return sum((later - first).days == 1 for first, later in pairwise(islice(times_due, 15))) > 7
