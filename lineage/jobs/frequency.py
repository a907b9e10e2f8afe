"""Whether a job is meant to run every day, judged by its schedule, its names and the dates in its SQL.

If that is in doubt, the job is not active until a person decides.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import PurePosixPath

from lineage import periods
from lineage.files import Files
from lineage.findings.dates import CLOCK
from lineage.jobs.drafts import JobDraft
from lineage.messages import Message
from lineage.model import Mode, Period, Statement, StatementKind
from lineage.periods import OPEN_YEAR
from lineage.sql.literals import QUOTED
from lineage.sql.split import without_comments
from lineage.triggers import Trigger

_YEAR, _MONTH, _DAY = r"(?:19|20)\d\d", r"(?:0[1-9]|1[0-2])", r"(?:0[1-9]|[12]\d|3[01])"
_DATE_KEY = periods.KEY_NAMES["date"]
_FIXED = re.compile(
    rf"(?<![\d.])(?:{_YEAR}([-/._])\d\d?\1\d\d?|{_YEAR}年\d\d?月\d*|\d\d?([-/.])\d\d?\2{_YEAR}"
    rf"|{_YEAR}{_MONTH}{_DAY}(?:\d\d){{0,3}}|(?<=['\"]){_YEAR}(?:[-/]{_MONTH}(?=['\"%-])|{_MONTH}(?=['\"%])))(?!\d)"
    rf"|\b(?:\w+_)?(?:year|yr|yyyy|y|month|mon|mn|ym)`?\s*=\s*['\"]?{_YEAR}{_MONTH}?(?!\d)",
    re.I,
)
# These match the text just before a fixed date, which shows what the date is used for.
_WRAPPED = r"\s*(?:\w+\s*\(?\s*)?['\"]?$"
_ORIGIN = re.compile(
    rf"(?:(?<!<)>=?|\bbetween|\b(?:datediff|months_between)\s*\((?:[^()]|\([^()]*\))*,){_WRAPPED}", re.I
)
_PINNED = re.compile(rf"\b{_DATE_KEY}`?\s*(?:=|in\s*\(){_WRAPPED}", re.I)
_LAST_DAY = re.compile(
    rf"(?:(?<![<>!])=|\b(?:dt|pt|ds|day|ymd)`?\s*(?:<=?|like|between\s+\S+\s+and)){_WRAPPED}", re.I
)
_WRITTEN = re.compile(rf"\binsert\s[^()]*\bpartition\s*\((?:[^()]*,)?\s*`?{_DATE_KEY}`?\s*=\s*['\"]?$", re.I)
_SETUP = {StatementKind.SET, StatementKind.ADD_RESOURCE, StatementKind.USE, StatementKind.FUNCTION}
_NOTE = re.compile(rf"\bcomment\s*(?:{QUOTED})", re.I)

_TODAY = re.compile(r"\bcurrent_date\b(?:\(\))?", re.I)
_OPEN = rf"['\"]?{periods.PLACEHOLDER.pattern}['\"]?"
_SHIFTED = rf"(?:(?:add_months|date_sub|date_add)\s*\(\s*{_OPEN}\s*,\s*-?\d+\s*\)|{_OPEN})"
_ROUNDED = re.compile(
    rf"\b(?:(?:substr|substring|left)\s*\(\s*{_SHIFTED}\s*,(?:\s*[01]\s*,)?\s*[467]\s*\)"
    rf"|date_format\s*\(\s*{_SHIFTED}\s*,\s*['\"][^'\"d]*['\"]"
    rf"|(?:trunc|last_day|next_day|weekofyear|month|year|quarter)\s*\(\s*{_SHIFTED})",
    re.I,
)
_LONGER = re.compile(
    r"(?<![a-z])(?:week|month|quarter|year)(?:ly)?(?![a-z])|每[周月年]|[周月年]报|[月季年]度"
)
_SAYS_LONGER = re.compile(
    r"每个?(?:[周月年季]|星期).{0,20}?(?:执行|运行|调度|跑)"
    r"|\b(?:runs?|scheduled?)\b.{0,20}?\b(?:weekly|monthly|quarterly|yearly"
    r"|(?:every|each|once a) (?:week|month|quarter|year|(?:mon|tues|wednes|thurs|fri|satur|sun)day))\b",
    re.I,
)
_HEADER = re.compile(r"(?:\s|#.*|--.*|(?!))*+")
_DAILY = re.compile(r"(?<![a-z])(?:daily|nightly|day)(?![a-z])|每[日天]|日报")


def code_of(statements: Iterable[Statement]) -> str:
    """The statements as one text, without comments, settings, jars or function declarations."""
    codes = (without_comments(each.sql) for each in statements if each.kind not in _SETUP)
    return "\n".join(_NOTE.sub("", code) for code in codes)


def fixed_date(code: str, loose: bool, daily_script: bool = False) -> str:
    """A literal date that the SQL has in place of the date being loaded, or "".

    The more evidence there is that the job is daily, the fewer uses of a literal date count against it.
    `loose` is for a SQL file that no script or scheduler runs.
    """
    takes_date = bool(periods.PLACEHOLDER.search(code))

    def counts(before: str) -> object:
        if takes_date:
            return (_PINNED if loose else _WRITTEN).search(before)
        if daily_script:
            return _PINNED.search(before) or _LAST_DAY.search(before)
        return loose or not _ORIGIN.search(before)

    for found in _FIXED.finditer(code):
        before, year = code[max(found.start() - 200, 0) : found.start()], re.findall(_YEAR, found[0])[0]
        if 1970 < int(year) < OPEN_YEAR and counts(before):  # other years stand for "never" and "still open"
            return found[0].replace("'", "").replace('"', "")
    return ""


def ignores_the_day(code: str) -> bool:
    """Whether the SQL uses only the week, month or year of the job's date, or of `current_date`."""
    code = code if periods.PLACEHOLDER.search(code) else _TODAY.sub(periods.DATE, code)
    days = map(periods.parse, periods.PLACEHOLDER.findall(_ROUNDED.sub("", code)))
    return bool(periods.PLACEHOLDER.search(code)) and not any(map(_tells_the_day, days))


def longer_name(paths: Sequence[str]) -> str:
    """The file whose name or folder says weekly, monthly or the like, unless another's name says daily."""
    if any(_DAILY.search(PurePosixPath(path).stem.lower()) for path in paths):
        return ""
    return next((path for path in paths if _LONGER.search(path.lower())), "")


def longer_note(text: str) -> str:
    """The words in a file's opening comments that say it runs weekly, monthly or the like, and not daily."""
    header = next(_HEADER.finditer(text))[0]
    found = _SAYS_LONGER.search(header)
    return found[0] if found and not _DAILY.search(header.lower()) else ""


def _tells_the_day(date: periods.OpenDate) -> bool:
    spelled = re.search(r"%-?[deFDjs]", date.format)
    return bool(spelled) and not any(step.startswith(".day") for step in date.steps)


def doubt(
    draft: JobDraft, files: Files, crontab: Mapping[str, list[Trigger]], has_scripts: bool
) -> Message | None:
    """Why the job may not be daily, or None. `has_scripts`: the repository has some script or flow."""
    call = draft.loads[0].call
    trigger = call.trigger or Trigger()
    entries = [] if trigger.times else _entries(draft, crontab)
    if trigger.doubt:
        return trigger.doubt
    code = code_of(draft.job.statements)
    scheduled = bool(draft.flows or entries or trigger.times)
    loose = call.standalone and not scheduled
    session = " ".join([call.sql.text, *call.variables.values()])
    daily_script = not call.standalone and bool(periods.PLACEHOLDER.search(session) or CLOCK.search(code))
    if not scheduled and (date := fixed_date(code, loose, daily_script)):
        return Message(
            "Its SQL has the fixed date {date}, so every run would load that same date. Put the date being "
            "loaded in its place, or make the job active if the fixed date is meant.",
            date=date,
        )
    if loose and has_scripts:
        return Message(
            "No script or flow in the repository runs {file}. Make the job active if it should run daily.",
            file=call.script,
        )
    known = (
        trigger.times
        or trigger.period != Period.DAY
        or any(each.period == Period.DAY and not each.doubt for each in entries)
    )
    if known or not (sign := _other_period(draft, files, code, entries, loose)):
        return None
    return Message(
        "It may not be a daily job: {sign}. Run every day, it would repeat its rows. "
        "Add its crontab line, or give its period on its page and make it active.",
        sign=sign,
    )


def _entries(draft: JobDraft, crontab: Mapping[str, list[Trigger]]) -> list[Trigger]:
    """The schedules noted for the job's files, which are not those of whatever calls them."""
    call = draft.loads[0].call
    return crontab.get(call.script) or crontab.get(call.file) or crontab.get(draft.job.file, [])


def _other_period(
    draft: JobDraft, files: Files, code: str, entries: list[Trigger], loose: bool
) -> Message | None:
    """A sign that it is not daily, if running it daily would repeat rows."""
    job, call = draft.job, draft.loads[0].call
    cumulative = {write.table for write in job.writes if write.mode is Mode.CUMULATIVE}
    appended = {target.table for target in draft.targets if not target.overwrite}
    adds = cumulative & (appended | {read.table for read in job.reads})
    if entries and (adds or any(write.mode.dated for write in job.writes)):
        entry = entries[0]
        return Message(
            "{file}:{line} runs it at {times}", file=entry.file, line=entry.line, times=entry.times
        )
    if not adds:
        return None
    if ignores_the_day(code):
        return Message("its SQL takes only the week, month or year of the date")
    if name := longer_name([*draft.flows, call.script, job.file, *call.arguments]):
        return Message("{name} is named after a longer period", name=name)
    if note := longer_note(files.read_or_report(job.file, [])):
        return Message("{file} says “{note}”", file=job.file, note=note)
    if loose and not periods.PLACEHOLDER.search(code):
        return Message("nothing runs it, and its SQL takes no date")
    return None
