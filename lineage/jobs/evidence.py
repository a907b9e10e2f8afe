"""Whether the repository shows that a job is meant to run every day. If not, a person must decide."""

from collections.abc import Mapping

from lineage import periods
from lineage.files import Files
from lineage.findings.dates import CLOCK
from lineage.jobs import calendar
from lineage.jobs.cutting import Draft
from lineage.messages import Message
from lineage.model import Mode
from lineage.readers.crontab import Trigger


def doubt(
    draft: Draft, files: Files, crontab: Mapping[str, list[Trigger]], has_scripts: bool
) -> Message | None:
    """`has_scripts` says whether the repository has any script or flow."""
    call = draft.loads[0].call
    entries = _entries(draft, crontab)
    code = calendar.code_of(each.sql for each in draft.job.statements)
    scheduled = bool(draft.flows or entries)
    loose = call.standalone and not scheduled
    session = " ".join([call.sql.text, *call.variables.values()])
    daily_script = not call.standalone and bool(periods.PLACEHOLDER.search(session) or CLOCK.search(code))
    if not scheduled and (date := calendar.fixed_date(code, loose, daily_script)):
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
    if any(entry.daily for entry in entries) or not (
        sign := _other_period(draft, files, code, entries, loose)
    ):
        return None
    return Message(
        "It may not be a daily job: {sign}. Run every day, it would repeat its rows. "
        "Leave it to its own scheduler, or make it active if it is daily.",
        sign=sign,
    )


def _entries(draft: Draft, crontab: Mapping[str, list[Trigger]]) -> list[Trigger]:
    """The lines that run it. Where a script has an arm for each period, those that name this one."""
    call = draft.loads[0].call
    entries = crontab.get(call.script) or crontab.get(call.file) or crontab.get(draft.job.file, [])
    return [entry for entry in entries if set(entry.words) & set(call.arguments)] or entries


def _other_period(
    draft: Draft, files: Files, code: str, entries: list[Trigger], loose: bool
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
    if calendar.ignores_the_day(code):
        return Message("its SQL takes only the week, month or year of the date")
    if name := calendar.longer_name([*draft.flows, call.script, job.file, *call.arguments]):
        return Message("{name} is named after a longer period", name=name)
    if note := calendar.longer_note(files.read_or_report(job.file, [])):
        return Message("{file} says “{note}”", file=job.file, note=note)
    if loose and not periods.PLACEHOLDER.search(code):
        return Message("nothing runs it, and its SQL takes no date")
    return None
