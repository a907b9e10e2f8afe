"""Findings that stop a job: it would fail, or write wrong data."""

from collections.abc import Iterable

from lineage.jobs.cutting import Draft
from lineage.messages import Message
from lineage.model import Finding

_WRONG_DATA = {"column_order", "unquoted_date"}


def stop_faulty(drafts: list[Draft], findings: Iterable[Finding]) -> None:
    """`findings` are the repository's final ones, in which a doubtful error has become information."""
    serious = {each for each in findings if each.severity == "error" or each.code in _WRONG_DATA}
    for draft in (draft for draft in drafts if draft.job.runnable):
        own = (each for action in draft.actions for each in action.findings if each in serious)
        draft.job.faults = list(dict.fromkeys(own))
        draft.job.missing = stopped_by(draft.job.faults)


def stopped_by(faults: list[Finding]) -> Message | None:
    if not faults:
        return None
    return Message(
        "Its SQL has the finding {code} at {file}:{line}. {finding} "
        "If that is mistaken, as when the DDL is out of date, a steward can overrule it on the job's page.",
        code=faults[0].code,
        file=faults[0].file,
        line=faults[0].line,
        finding=faults[0].message,
    )
