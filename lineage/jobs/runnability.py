"""Why a job cannot be run: something in its SQL is unknown or unsupported, or it has a serious finding."""

import re
from collections.abc import Container

from lineage import periods
from lineage.files import passwords
from lineage.jobs.modes import is_hourly
from lineage.messages import Message
from lineage.model import Finding, Job
from lineage.periods import COMPARISON
from lineage.sql import unknowns
from lineage.sql.actions import Action, Target
from lineage.sql.split import without_comments

_COMPARED = re.compile(rf"{COMPARISON}['\"]([^'\"]{{1,80}})['\"]", re.I)
_BLANK = re.compile(r"[{$#@%<]")


def refusal(
    job: Job, actions: list[Action], targets: list[Target], date_keys: Container[str]
) -> Message | None:
    doubtful = (
        each.sql for each in job.statements if unknowns.names_in(each.sql) or passwords.MASK in each.sql
    )
    code = "\n".join(map(without_comments, doubtful))
    unknown = unknowns.names_in(code)
    if is_hourly(targets, unknown):
        return Message("It loads by the hour, and runs are for whole dates.")
    if unknown:
        return Message(
            "The value of {names} is not known. Give it as a variable, with --var.",
            names=", ".join(unknown),
        )
    if blank := _blank(job, date_keys):
        return Message("Another program must fill in {text}. Write it as a Hive variable.", text=blank)
    if passwords.MASK in code:
        return Message("It needs a password or secret, and those are not kept.")
    if reason := next(filter(None, (action.error or action.call.doubt for action in actions)), None):
        return reason
    if len({action.call.client for action in actions}) > 1:
        return Message("It uses both Hive and Spark, and a job runs on one engine.")
    for name in sorted(job.tables):
        if "${" in name:
            return Message("The name of {table} changes with the date.", table=name)
    return None


def _blank(job: Job, date_keys: Container[str]) -> str:
    """A template placeholder in place of a date, as in `dt = '{{ ds }}'`. Hive would use it literally."""
    pairs = (pair for each in job.statements for pair in _COMPARED.findall(without_comments(each.sql)))
    values = (value for key, value in pairs if key.lower() in date_keys)
    return next((value for value in values if _BLANK.search(periods.PLACEHOLDER.sub("", value))), "")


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
