"""Why a job cannot be run: something in its SQL is unknown or unsupported, or it has a serious finding."""

import re
from collections.abc import Container

from lineage import periods
from lineage.files import passwords
from lineage.jobs.modes import due_of
from lineage.messages import Message
from lineage.model import Finding, Job
from lineage.periods import COMPARISON
from lineage.sql import catalogs, unknowns
from lineage.sql.actions import Action
from lineage.sql.split import without_comments

_COMPARED = re.compile(rf"{COMPARISON}['\"]([^'\"]{{1,80}})['\"]", re.I)
_BLANK = re.compile(r"[{$#@%<]")


def refusal(job: Job, actions: list[Action], date_keys: Container[str]) -> Message | None:
    if reason := next(filter(None, (action.call.lineage_only for action in actions)), None):
        return reason
    doubtful = (
        each.sql for each in job.statements if unknowns.names_in(each.sql) or passwords.MASK in each.sql
    )
    code = "\n".join(map(without_comments, doubtful))
    unknown = unknowns.names_in(code)
    if reason := _schedule_refusal(actions):
        return reason
    if unknown:
        return _unknown_refusal(unknown, {name for action in actions for name in action.call.computed})
    if hours := _fixed_hours(actions):
        return Message(
            "It loads by the hour, but always the hour {hours}. Take the hour from an argument or a "
            "variable, or add the crontab line that runs it.",
            hours=", ".join(hours),
        )
    if blank := _blank(job, date_keys):
        return Message("Another program must fill in {text}. Write it as a Hive variable.", text=blank)
    if passwords.MASK in code:
        return Message("It needs a password or secret, and those are not kept.")
    if reason := next(filter(None, (_unread(action) or action.call.doubt for action in actions)), None):
        return reason
    if len({action.call.client for action in actions}) > 1:
        return Message("It uses both Hive and Spark, and a job runs on one engine.")
    if others := _other_catalogs(job, actions):
        return Message(
            "It uses the catalog {name}. Tierline checks, backs up and restores only tables of the default "
            "catalog, so it could take the wrong table. If {name} is the default, leave it out of the SQL.",
            name=min(others),
        )
    for name in sorted(job.tables):
        if "${" in name:
            return Message(
                "The name of {table} changes with the date. Use one table, with a partition for each date.",
                table=name,
            )
    return None


def _unread(action: Action) -> Message | None:
    return action.error and Message(
        "{reason} Rewrite the statement at {file}:{line}, or leave the job to its own scheduler.",
        reason=action.error,
        file=action.place[0],
        line=action.place[1],
    )


def _other_catalogs(job: Job, actions: list[Action]) -> set[str]:
    named = {name for each in job.statements for name in catalogs.in_statement(each.sql)}
    named.update(name for each in actions if each.query for name in each.query.catalogs)
    return named - catalogs.OWN_CATALOGS


def _schedule_refusal(actions: list[Action]) -> Message | None:
    triggers = [action.call.trigger for action in actions]
    if often := next((each for each in triggers if each and each.too_often), None):
        return Message(
            "{file}:{line} runs it at {times}, more often than hourly. Leave it to its own scheduler.",
            file=often.file,
            line=often.line,
            times=often.times,
        )
    if len(set(map(due_of, actions))) > 1:
        return Message(
            "A test on the date decides which SQL loads its table, and a job has the same SQL on every date. "
            "Move the test into the SQL."
        )
    return None


def _fixed_hours(actions: list[Action]) -> list[str]:
    """The hours that it writes, if they are not the whole day and no schedule shows that this is meant."""
    specs = (target.spec for action in actions if not action.call.trigger for target in action.targets)
    hours = {
        value for spec in specs for key, value in spec.items() if value and periods.is_key_name(key, "hour")
    }
    return sorted(hours) if len(hours) < 24 else []


def _unknown_refusal(names: list[str], computed: set[str]) -> Message:
    if worked_out := [name for name in names if name in computed]:
        return Message(
            "The script works out {names} as it runs, so its SQL cannot be run alone. "
            "Have the script take that from a variable, and give the variable with --var.",
            names=", ".join(worked_out),
        )
    if dated := [name for name in names if periods.is_key_name(name, "hour")]:
        return Message(
            "The value of {names} is not known. Give it with --var. The job's hour is {hour}, and its date "
            "is {date}.",
            names=", ".join(names),
            hour=f"{dated[0]}='${{date:%H}}'",
            date="'${date}'",
        )
    if dated := [name for name in names if periods.is_key_name(name, "date")]:
        return Message(
            "The value of {names} is not known. Give it with --var: {date} if it is the job's date.",
            names=", ".join(names),
            date=f"{dated[0]}='${{date}}'",
        )
    return Message(
        "The value of {names} is not known. Give it as a variable, with --var.", names=", ".join(names)
    )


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
        "If that is mistaken, as when the DDL is out of date, overrule it on the job's page.",
        code=faults[0].code,
        file=faults[0].file,
        line=faults[0].line,
        finding=faults[0].message,
    )
