"""Applies the rules on what may run to the jobs that were imported before them.

A stored job does not say whether a script calls its SQL file, or which Azkaban parameters gave its dates. The
repository's folder does, if it is still there. Each job that stops is marked with `upgrade` for the
migration of alerts, which tells on-call.
"""

import os
import re
from dataclasses import asdict
from pathlib import PurePosixPath

from django.db import migrations
from django.utils import timezone

from lineage.readers import crontab
from lineage.files import encodings
from lineage.files import Files
from lineage.jobs import frequency
from lineage.jobs.steps import read_step
from lineage.messages import Message

SCRIPTS = (".sh", ".bash", ".flow", ".job")
SQL_FILES = (".sql", ".hql", ".hiveql", ".hive", ".q", ".ddl", ".txt")
DATE = r"\$\{date(?::[^{}]+)?\}"
DATE_PARAMETER = re.compile(
    r"\$\{((?:(?:do|biz|run|cur|etl|data|pre)[_.]?)?(?:date|dt|day)|pt|ds|yesterday)\}", re.I
)
ANY_SQL_FILE = re.compile(r"(?:\*|\$\{?\w+\}?)\.[hs]ql")
PARTITION = re.compile(r"\binsert\s+(?:into|overwrite)\s[^()]*?\bpartition\s*\(([^()]*)\)", re.I)


class Source:
    """What is known of one repository's files."""

    def __init__(self, repository, jobs):
        self.files = Files.at(repository.path) if os.path.isdir(repository.path) else Files.of({})
        self.crontab = list(crontab.notes(self.files, self.files))
        scripts = [path for path in self.files if path.lower().endswith(SCRIPTS)]
        self.scripts = "\n".join(map(self.read, scripts))
        named = [
            *(job.definition["file"] for job in jobs),
            *(step["file"] for job in jobs for step in [*job.scheduled_by, *job.definition["outside"]]),
            *repository.findings.values_list("file", flat=True),
            *repository.transfers.values_list("file", flat=True),
        ]
        self.has_scripts = any(name.lower().endswith(SCRIPTS) for name in [*scripts, *named])
        self.daily = {job.definition["file"] for job in jobs if "${date" in code_of(job)}

    def read(self, path):
        return self.files.read_or_report(path, [])

    def is_loose(self, job):
        spec, takes_date = job.definition, "${date" in code_of(job)
        names = [each["file"] for each in [*spec["statements"], *spec["outside"]]]
        if not all(name.lower().endswith(SQL_FILES) for name in names):
            return False
        if spec["file"] not in self.files:
            return not (takes_date and self.has_scripts)
        file = PurePosixPath(spec["file"])
        by_variable = ANY_SQL_FILE.search(self.scripts) and (takes_date or file.stem in self.scripts)
        return not (by_variable or re.search(rf"(?<![\w.-]){re.escape(file.name)}", self.scripts))


def code_of(job):
    return frequency.code_of(read_step(**each) for each in job.definition["statements"])


def doubt(job, source):
    spec, code = job.definition, code_of(job)
    entries = [trigger for path, _, trigger in source.crontab if path == spec["file"]]
    scheduled = bool(job.scheduled_by or entries)
    loose = not scheduled and source.is_loose(job)
    daily_script = not loose and (spec["file"] in source.daily or "current_date" in code.lower())
    if not scheduled and (date := frequency.fixed_date(code, loose, daily_script)):
        return Message(
            "Its SQL has the fixed date {date}, so every run would load that same date. Put the date being "
            "loaded in its place, or make the job active if the fixed date is meant.",
            date=date,
        )
    if loose and source.has_scripts:
        return Message(
            "The upgrade found no script or flow that runs {file}. Import the repository again, or make the "
            "job active if it should run daily.",
            file=spec["file"],
        )
    most_days = any(entry.hourly or len(entry.runs) > 365 for entry in entries)
    if most_days or not (sign := other_period(job, source, code, entries, loose)):
        return None
    return Message(
        "It may not be a daily job: {sign}. Run every day, it would repeat its rows. "
        "Leave it to its own scheduler, or make it active if it is daily.",
        sign=sign,
    )


def other_period(job, source, code, entries, loose):
    spec = job.definition
    cumulative = {write["table"] for write in spec["writes"] if write["mode"] == "cumulative"}
    appends = re.search(r"\binsert\s+into\b|['\"]\s*into\s+table\b", code, re.I)
    adds = cumulative and (appends or cumulative & {read["table"] for read in spec["reads"]})
    if entries and (adds or any(each["mode"] not in ("cumulative", "snapshot") for each in spec["writes"])):
        entry = entries[0]
        return Message("{file}:{line} runs it at {times}", file=entry.file, line=entry.line, times=entry.times)
    if not adds:
        return None
    if frequency.ignores_the_day(code):
        return Message("its SQL takes only the week, month or year of the date")
    if name := frequency.longer_name([*(step["file"] for step in job.scheduled_by), spec["file"]]):
        return Message("{name} is named after a longer period", name=name)
    if note := frequency.longer_note(source.read(spec["file"])):
        return Message("{file} says “{note}”", file=spec["file"], note=note)
    return Message("nothing runs it, and its SQL takes no date") if loose and "${date" not in code else None


def merged_dates(job, source):
    """Every parameter with a date's name used to become the date."""
    code = code_of(job)
    for step in job.scheduled_by if "${date" in code else ():
        if text := source.read(step["file"]):
            node = re.split(r"\n\s*- +name:", "\n".join(text.split("\n")[step["line"] - 1 :]))[0]
            own, every = (set(DATE_PARAMETER.findall(each)) for each in (node, text))
            is_earlier = len(every) > 1 and any(re.match("pre|yesterday", name, re.I) for name in own)
            shifted = (re.search(rf"\b{name}\s*[=:].*minus(?!Days\(1\)\.toString)", text) for name in own)
            merged = len(own) > 1 or is_earlier or any(shifted)
        else:
            merged = compares_a_day_with_itself(code)
        if merged:
            return Message(
                "{file} may give it another day than the date, and the earlier import took each for the date. "
                "Import the repository again.",
                file=step["file"],
            )
    return None


def compares_a_day_with_itself(code):
    """A range from the date to the date, or a table that is joined to itself on the date's rows twice."""
    day = rf"['\"]?{DATE}['\"]?"
    if re.search(rf"between\s+{day}\s+and\s+{day}|([\w.]+)\s*>=?\s*{day}\s+and\s+\1\s*<=?\s*{day}", code, re.I):
        return True
    dated = set(re.findall(rf"(\w+)\.\w+\s*=\s*{day}", code))
    sources = set(re.findall(r"\b(?:from|join)\s+([\w.`]+)\s+(?:as\s+)?(\w+)", code, re.I))
    tables = [table for table, alias in sources if alias in dated]
    return len(set(tables)) < len(tables)


def faults(job, imported):
    """As `lineage.model.Finding`."""
    rows = job.findings.order_by("file", "line", "pk")
    serious = [row for row in rows if row.severity == "error" or row.code in ("column_order", "unquoted_date")]
    found = [(row.code, row.severity, row.file, row.line, row.message) for row in serious]
    for each in job.definition["statements"] if imported else ():
        words = re.findall(r"[^\s'\"]+", frequency.code_of([read_step(**each)]))
        if garbled := next(filter(encodings.is_garbled, words), None):
            message = Message(
                "{text} may have been read in the wrong encoding. Save the file as UTF-8, and import it again.",
                text=garbled[:80],
            )
            found.append(("assumed_encoding", "error", each["file"], each["line"], message))
    return [dict(zip(("code", "severity", "file", "line", "message"), each, strict=True)) for each in found]


def stop(job, source, imported):
    spec = job.definition
    missing = merged_dates(job, source)
    if not missing and (found := faults(job, imported)):
        spec["faults"] = [{**each, "message": asdict(each["message"])} for each in found]
        missing = Message(
            "Its SQL has the finding {code} at {file}:{line}. {finding} "
            "If that is mistaken, as when the DDL is out of date, overrule it on the job's page.",
            **{key: found[0][key] for key in ("code", "file", "line")},
            finding=found[0]["message"],
        )
    if missing:
        spec["missing"], job.runnable = asdict(missing), False
        if job.active:
            spec["upgrade"] = "stopped"


def deactivate(job, source):
    spec = job.definition
    if reason := doubt(job, source):
        spec["active"], spec["why_inactive"] = False, asdict(reason)
        if job.active and not job.chosen_at:
            spec["upgrade"], job.active = "inactive", False


def note_dynamic(job):
    """A run has to know that an empty result replaces nothing. In doubt it does more work, and no harm."""
    keys = [key for spec in PARTITION.findall(code_of(job)) for key in spec.split(",")]
    for write in job.definition["writes"]:
        write["dynamic"] = any("=" not in key for key in keys)


def cancel_runs(runs, job):
    """Also the restores that were to rewind its tables, which nothing would bring forward again."""
    waiting = runs.filter(state__in=["waiting", "held"], written=False)
    note = Message("The upgrade stopped {job}. Its page says why.", job=job.name)
    ended = {"state": "cancelled", "note": note, "incident": None, "ended_at": timezone.now()}
    for plan, last in dict(waiting.filter(job=job).order_by("pk").values_list("plan", "pk")).items():
        waiting.filter(plan=plan, pk__lt=last, action="restore", table__in=job.writes.all()).update(**ended)
    waiting.filter(job=job, action="load").update(**ended)


def protect(apps, schema_editor):
    for repository in apps.get_model("etl", "Repository").objects.all():
        jobs = list(repository.jobs.filter(retired=False))
        source = Source(repository, jobs)
        for job in jobs:
            note_dynamic(job)
            if job.runnable:
                stop(job, source, imported=repository.origin == "files")
            if job.definition["active"] and repository.origin != "written":
                deactivate(job, source)
            job.save(update_fields=["definition", "active", "runnable"])
            if "upgrade" in job.definition:
                cancel_runs(apps.get_model("runs", "Run").objects, job)


class Migration(migrations.Migration):
    dependencies = [("etl", "0003_record_warehouses_and_columns")]

    operations = [migrations.RunPython(protect, migrations.RunPython.noop)]
