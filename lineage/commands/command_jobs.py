"""Makes a job of each unit, decides which are active, and orders those whose tables are not known."""

import hashlib
from collections import defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import replace
from functools import cache

from lineage import periods
from lineage.commands import clearings, programs
from lineage.commands.effects import Effects
from lineage.commands.folders import split
from lineage.commands.job_names import name_jobs
from lineage.commands.operations import Operations, script_can_run
from lineage.commands.order import earlier_jobs
from lineage.commands.programs import Role
from lineage.commands.starts import Start, find_starts
from lineage.commands.transfer_commands import script_command
from lineage.commands.unit_steps import StepAndProcess, file_digest, files_of, resolved_steps, script_step
from lineage.commands.units import Unit, UnitFinder
from lineage.files import Files
from lineage.jobs.frequency import fixed_date
from lineage.messages import Message
from lineage.model import Job, JobKind, Period, Repository, Transfer
from lineage.readers.interface import Process, ReaderOutput

Processes = dict[tuple[str, int], Process]  # by a job's name and the position of its step

_NEEDS_COMMANDS = Message(
    "It can only run with its whole script, whose SQL now runs as other jobs. "
    "Import the repository with --commands."
)


class CommandJobs:
    def __init__(
        self, repository: Repository, code: ReaderOutput, files: Files, operations: Operations, commands: bool
    ) -> None:
        """Unless `commands` is set, the SQL jobs stay as they are."""
        self.repository, self.files, self.commands = repository, files, commands
        starts, self.by_node = find_starts(code.scripts, code.nodes)
        self.clearings = list(clearings.find_clearings(code.nodes, self.by_node, operations))
        clearings.stop_appends(self.clearings)
        self.units = UnitFinder(operations, starts).find()
        self.starts: dict[Unit, list[Start]] = defaultdict(list)
        for start, units in self.units.items():
            for unit in units:
                self.starts[unit].append(start)
        loaders = {write.table: job for job in repository.jobs if job.active for write in job.writes}
        self.effects = Effects(operations.folders, loaders)
        self.secrets = {each for script in code.scripts.values() for each in script.passwords}
        self.password_lines: dict[str, set[int]] = defaultdict(set)
        for finding in (each for script in code.scripts.values() for each in script.findings):
            if finding.code == "password":
                self.password_lines[finding.file].add(finding.line)
        self.digest = cache(lambda path: file_digest(path, files, self.secrets, self.password_lines[path]))
        self.jobs: dict[Unit, Job] = {}
        self.steps: dict[Unit, list[StepAndProcess]] = {}
        self.replaced: dict[str, Job] = {}  # the SQL jobs that now run as a part of their script
        self.taken: dict[Hashable, Job] = dict(loaders.items())  # the active job for each output

    def add(self) -> Processes:
        for unit in self.starts:
            if unit.is_sql:
                self._add_commands(unit)
            else:
                self._add_job(unit)
        new = {unit: job for unit, job in self.jobs.items() if job.kind is JobKind.COMMAND}
        kept = [job for job in self.repository.jobs if job.name not in self.replaced]
        name_jobs(new, {job.name for job in kept})
        self.repository.jobs = sorted([*kept, *new.values()], key=lambda job: (job.file, job.line))
        findings = self.repository.findings
        findings[:] = (each for each in findings if not clearings.is_answered(each, self.clearings))
        self._point_at_jobs()
        self._order()
        return {
            (self.jobs[unit].name, position): process
            for unit, steps in self.steps.items()
            for position, (_, process) in enumerate(steps)
            if process
        }

    def _add_commands(self, unit: Unit) -> None:
        job = self.jobs[unit] = unit.drafts[0].job
        helpers = [each.command for each in unit.operations if each.command]
        if self.commands and job.runnable and any(each.role is Role.HELPER for each in unit.operations):
            self._set_steps(unit, resolved_steps(unit))
            run = {(each.file, each.line) for each in helpers}
            job.commands = [each for each in job.commands if (each.file, each.line) not in run]

    def _add_job(self, unit: Unit) -> None:
        sql = [draft.job for draft in unit.drafts]
        obstacle = self._obstacle(unit)
        step = script_step(unit, self.files) if unit.script else None
        if unit.script and not step:
            obstacle = unit.start.invocation.doubt or Message(
                "What {file} must be given is not known. Add the flow or crontab that runs it, keep "
                "passwords out of its command line, or give the missing value with --var.",
                file=unit.script.script,
            )
        for each in sql if obstacle is _NEEDS_COMMANDS else ():
            each.missing = each.missing and Message(
                "{reason} To run its script as a command, import the repository with --commands.",
                reason=each.missing,
            )
        if obstacle and sql and not any(each.command and not each.assists for each in unit.operations):
            return  # its SQL jobs say all that there is to say
        own = [] if obstacle else sql
        file, line = (sql[0].file, sql[0].line) if own else _place(unit)
        job = self.jobs[unit] = Job("", file, line, kind=JobKind.COMMAND, missing=obstacle)
        if first := next((each.actions[0] for each in unit.operations if each.actions), None):
            job.client, job.database = first.call.client, first.database
        self._set_steps(unit, [step] if step else [] if unit.script else resolved_steps(unit))
        self.effects.add(unit, job, own)
        self.replaced |= dict.fromkeys((each.name for each in own), job)
        if own:
            job.active, job.why_inactive, job.first_load = (
                own[0].active,
                own[0].why_inactive,
                own[0].first_load,
            )
            job.one_off, job.period, job.fires_on = own[0].one_off, own[0].period, own[0].fires_on
        else:
            self._set_period(unit, job)
            job.first_load = unit.start.first_load and not unit.start.nodes
            job.why_inactive = self._why_inactive(unit, job)
            job.active = not job.why_inactive
        if job.active:
            self.taken |= dict.fromkeys(_outputs(job), job)

    def _set_period(self, unit: Unit, job: Job) -> None:
        """A unit that several schedules run takes the shortest period, with the days of all that have it."""
        others = (
            start.command.trigger for start in self.starts[unit] if start.command and start is not unit.start
        )
        triggers = [unit.trigger, *(() if unit.trigger.outer else filter(None, others))]
        job.period = min((each.period for each in triggers), key=list(Period).index)
        job.fires_on = tuple(sorted({day for e in triggers if e.period == job.period for day in e.fires_on}))
        if often := next((each for each in triggers if each.too_often), None):
            job.missing = Message(
                "{file}:{line} runs it at {times}, more often than hourly. Leave it to its own scheduler.",
                file=often.file,
                line=often.line,
                times=often.times,
            )

    def _obstacle(self, unit: Unit) -> Message | None:
        """Why the unit's script cannot take the place of its SQL jobs."""
        jobs = [draft.job for draft in unit.drafts]
        if unit.start.invocation.doubt or not (jobs and unit.script):
            return unit.start.invocation.doubt
        stuck = (d.job for d in unit.drafts if not (d.job.runnable or script_can_run(d, unit.script)))
        if job := next(stuck, None):
            return job.missing
        if len({(job.active, job.period, job.fires_on) for job in jobs}) > 1 or unit.repeats:
            return Message(
                "It can only run with all of {file}, which also has SQL that must not run with it. "
                "Move the command to a script of its own.",
                file=unit.script.script,
            )
        return None if self.commands else _NEEDS_COMMANDS

    def _set_steps(self, unit: Unit, steps: list[StepAndProcess]) -> None:
        job, self.steps[unit] = self.jobs[unit], steps
        job.steps = [step for step, _ in steps]
        job.files = files_of(unit, self.files)
        job.digest = hashlib.sha256(
            repr([(path, self.digest(path)) for path in job.files]).encode()
        ).hexdigest()

    def _why_inactive(self, unit: Unit, job: Job) -> Message | None:
        start, text = unit.start, " ".join(each.text for each in unit.work)
        if job.first_load or any("--create" in each.words for each in unit.work):
            return Message(
                "It looks like a first load, which is run once. Make it active only if it is daily."
            )
        rivals = [self.taken[output] for output in _outputs(job) if output in self.taken]
        rivals += (self.jobs[each] for each in unit.repeats if each in self.jobs and self.jobs[each].active)
        if rivals:
            return Message(
                "{file}:{line} loads the same table, and is likelier to be its daily job. "
                "Choose one of them.",
                file=rivals[0].file,
                line=rivals[0].line,
            )
        cleared = (each for each in self.clearings if any(each.node is node for node in start.nodes))
        places = {each.place for each in unit.work if each.assists}
        reasons = (clearings.why_inactive(each) for each in cleared if each.place in places)
        if reason := next(filter(None, reasons), None):
            return reason
        if self._is_housekeeping(unit):
            return Message("It does not seem to touch the warehouse. Make it active if it should run here.")
        if start.nodes or unit.trigger.times:
            return unit.trigger.doubt
        if date := fixed_date(text, loose=False):
            return Message(
                "It has the fixed date {date}, so every run would load that same date. Put the date being "
                "loaded in its place, or make the job active if the fixed date is meant.",
                date=date,
            )
        is_plain_transfer = not self.by_node and any(each.role is Role.TRANSFER for each in unit.work)
        takes_date = periods.PLACEHOLDER.search(" ".join([text, *start.invocation.arguments]))
        unused = any(each.staged and each.table not in self.taken for each in job.imports)
        if start.is_left_out or start.is_called or unused or not (takes_date or is_plain_transfer):
            return Message(
                "No flow or crontab in the repository runs this. Make it active if it should run daily."
            )
        return None

    def _is_housekeeping(self, unit: Unit) -> bool:
        """Whether it is no part of a flow and changes no data, like a crontab line that sets the clock."""
        harmless = [e.assists and bool(e.words) and not programs.changes_data(e.words) for e in unit.work]
        names = {node.name for node in unit.start.nodes}
        chained = ((node.name, *node.depends_on) for node in self.repository.schedule if node.depends_on)
        return bool(harmless) and all(harmless) and all(map(names.isdisjoint, chained))

    def _point_at_jobs(self) -> None:
        """Names the job on each transfer, edge and node."""
        repository, names = self.repository, {old: job.name for old, job in self.replaced.items()}
        runners: dict[Hashable, Job] = {}
        for unit, job in sorted(self.jobs.items(), key=lambda pair: not pair[1].active):
            for command in (script_command(each.command) for each in unit.operations if each.command):
                runners.setdefault((command.command, command.file, command.line), job)

        def with_job(transfer: Transfer) -> Transfer:
            job = runners.get((transfer.command, transfer.file, transfer.line))
            return replace(transfer, job=job.name) if job else transfer

        repository.imports = list(map(with_job, repository.imports))
        repository.exports = list(map(with_job, repository.exports))
        repository.edges = [replace(e, job=names[e.job]) if e.job in names else e for e in repository.edges]
        for node in repository.schedule:
            units = (unit for start in self.by_node[node.name] for unit in self.units[start])
            ordered = [job.name for unit in units for job in self._jobs_of(unit)]
            node.jobs = list(dict.fromkeys([*ordered, *(names.get(name, name) for name in node.jobs)]))

    def _jobs_of(self, unit: Unit) -> list[Job]:
        found = [self.replaced.get(draft.job.name, draft.job) for draft in unit.drafts]
        return [self.jobs[unit], *found] if unit in self.jobs else found

    def _order(self) -> None:
        fences = {job.name for unit, job in self.jobs.items() if job.active and self._is_fence(unit, job)}
        unscheduled = (units for start, units in self.units.items() if not start.nodes)
        scripts = [[job.name for unit in units for job in self._jobs_of(unit)] for units in unscheduled]
        earlier = earlier_jobs(self.repository, scripts, fences)
        for job in self.repository.jobs:
            if self.commands or job.kind is JobKind.COMMAND:
                job.after = earlier.get(job.name, [])

    def _is_fence(self, unit: Unit, job: Job) -> bool:
        unknown = any(each.role is Role.PROGRAM for each in unit.operations) or not (
            job.writes or job.imports or job.exports
        )
        return bool(job.command_steps) and (unit.fence or unknown)


def _outputs(job: Job) -> Iterator[Hashable]:
    yield from (write.table for write in job.writes)
    yield from ((each.source, each.table, split(each.folder)) for each in job.imports if each.staged)
    yield from ((each.table, each.target) for each in job.exports)


def _place(unit: Unit) -> tuple[str, int]:
    """Where its first command is. A script that runs whole may have all of them in files that it calls."""
    places = (each.place for each in unit.work if not unit.script or each.place[0] == unit.file)
    return next(places, (unit.file, unit.start.nodes[0].line if unit.start.is_inline else 1))
