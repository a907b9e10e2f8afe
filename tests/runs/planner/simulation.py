"""A warehouse in memory. A table's content is a digest of all that went into it, so any wrong input shows."""

from collections import defaultdict
from datetime import date, timedelta

from apps.runs.job_effects import in_window
from apps.runs.planner import PlanAction, PlannerState, TableState, VersionKey
from lineage.messages import Message
from lineage.model import Job, Mode, Read, Write

START = date(2024, 2, 25)
HALF_WRITTEN = "half written"
NO_FILES = Message("No files.")
WINDOWS = [(0, 0)] * 5 + [(-1, -1), (-1, 0), (-6, 0), (None, 0), (None, None), (-2, None), (-3, 3), (-3, -2)]
MODES = [Mode.PARTITION] * 3 + [Mode.APPEND, Mode.SNAPSHOT, Mode.SNAPSHOT, Mode.CUMULATIVE, Mode.CUMULATIVE]
SOURCES = ["source0", "source1"]


def day(number):
    return START + timedelta(days=number)


def random_jobs(rng, count):
    """Jobs of every shape, writers before readers."""
    jobs = [Job("load", "", 1, writes=[Write("files", Mode.FILES, path="/in/${date}")])]
    tables = [*SOURCES, "files"]
    for number in range(count):
        writes = [Write(f"t{number}{part}", rng.choice(MODES)) for part in rng.choice(["a", "a", "a", "ab"])]
        reads = [Read(name, *rng.choice(WINDOWS)) for name in rng.sample(tables, rng.randint(1, 3))]
        for write in writes:
            if write.mode != Mode.SNAPSHOT and rng.random() < (0.25 if write.mode.dated else 0.6):
                reads.append(Read(write.table, *rng.choice([(-1, -1), (None, None)]), before_write=True))
        if len(jobs) > 1 and rng.random() < 0.15:
            rng.choice(jobs[1:]).reads.append(Read(writes[0].table, *rng.choice(WINDOWS), before_write=True))
        jobs.append(Job(f"job{number}", "", 1, reads=reads, writes=writes))
        tables += (write.table for write in writes)
    return jobs


class Warehouse:
    def __init__(self, jobs):
        self.jobs = {job.name: job for job in jobs}
        self.dated = dict.fromkeys(SOURCES, True) | {
            w.table: w.mode.dated for job in jobs for w in job.writes
        }
        self.partitions = {name: {} for name, dated in self.dated.items() if dated}
        self.contents = {name: None for name, dated in self.dated.items() if not dated}
        self.faults = set()  # the versions that come out wrong whenever they are made
        self.missing = set()  # the source partitions and files that have not come
        self.skipped = set()  # the versions that a person skipped

    def arrive(self, when, names=SOURCES):
        for name in (name for name in names if (name, when) not in self.missing):
            self.partitions[name][when] = (name, when, (name, when) in self.faults)

    def run_cleanly(self, dates):
        skipped = set(self.skipped)
        for when in dates:
            self.arrive(when)
            for job in self.jobs.values():
                outputs = {(write.table, when) for write in job.writes}
                if outputs & skipped or self.is_snapshot_of_nothing(job, when, skipped):
                    skipped |= outputs
                else:
                    self.write(job, when, self.see(job, when))

    def is_snapshot_of_nothing(self, job, when, skipped):
        modes = {write.mode for write in job.writes}
        if Mode.SNAPSHOT not in modes or Mode.CUMULATIVE in modes:
            return False
        own = {write.table for write in job.writes}
        for read in (read for read in job.reads if self.dated[read.table] and read.table not in own):
            days = map(day, range((when - START).days + 1))
            window = {(read.table, each) for each in days if in_window(read, when, each)}
            if window and window <= skipped:
                return True
        return False

    def see(self, job, when, limits=()):
        """What the job's SQL reads. Only a future-partition filter hides later partitions."""
        seen = [self.contents[write.table] for write in job.writes if write.mode == Mode.CUMULATIVE]
        own = {write.table for write in job.writes}
        for read in job.reads:
            if not self.dated[read.table]:
                seen.append(self.contents[read.table])
                continue
            first, last = -999 if read.first is None else read.first, 999 if read.last is None else read.last
            if read.table in limits:
                last = min(last, -1 if read.before_write else 0)
            seen += sorted(
                (each, content)
                for each, content in self.partitions[read.table].items()
                if first <= (each - when).days <= last and not (read.table in own and each == when)
            )
        return seen

    def write(self, job, when, seen):
        for write in job.writes:
            content = hash((write.table, when, (write.table, when) in self.faults, *seen))
            if write.mode.dated:
                self.partitions[write.table][when] = content
            else:
                self.contents[write.table] = content


class Executor:
    """Keeps the records that the planner is given, and carries out plans in any order they allow."""

    def __init__(self, warehouse, rng, keep=8):
        self.warehouse, self.rng, self.keep = warehouse, rng, keep
        self.succeeded, self.dropped, self.interrupted = defaultdict(set), defaultdict(set), defaultdict(set)
        self.checkpoints = defaultdict(dict)
        self.loaded_through = {}
        self.takeover = None
        self.stale = set()
        self.discarded = {}  # the copies of stale checkpoints
        self.skipped = frozenset()
        self.failed = defaultdict(set)

    def take_over(self, when):
        self.takeover = when
        self.loaded_through = dict.fromkeys(self.warehouse.contents, when)

    def drop(self, name, when):
        del self.warehouse.partitions[name][when]
        self.dropped[name].add(when)

    def state(self):
        tables = {
            name: TableState(
                dated=dated,
                loaded=set(self.warehouse.partitions[name] if dated else self.succeeded[name]),
                dropped=self.dropped[name],
                interrupted=self.interrupted[name],
                takeover=None if name in SOURCES else self.takeover,
                loaded_through=self.loaded_through.get(name),
                checkpoints=set(self.checkpoints[name]),
                stale_copy=(name, max(self.succeeded[name], default=None))
                in self.discarded.keys() & self.stale,
                given_up={when for table, when in self.warehouse.skipped if table == name},
                skipped={when for table, when in self.skipped if table == name},
                failed=self.failed[name],
                no_files={
                    when: NO_FILES for table, when in self.warehouse.missing if table == name == "files"
                },
            )
            for name, dated in self.warehouse.dated.items()
        }
        jobs = list(self.warehouse.jobs.values())
        return PlannerState(self.rng.sample(jobs, len(jobs)), tables, set(self.stale))

    def carry_out(self, plan, failures=0.0):
        """Whether no step failed. With failures, the plan may also be cancelled part of the way."""
        self.stale = (self.stale | plan.stale) - plan.skipped
        self.skipped = plan.skipped
        for name, when in plan.discard:
            if when in self.checkpoints[name]:
                self.discarded[name, when] = self.checkpoints[name].pop(when)
        steps, running, ended = plan.steps, {}, {}
        waiting = set(range(len(steps)))
        held = {i for i in waiting if self._is_held(steps[i])}
        gated = {w for i in held for w in steps[i].needs if steps[w].action == PlanAction.RESTORE}
        while waiting or running:
            if self.rng.random() < failures / 4:
                return False
            ready = [i for i in sorted(waiting) if all(w in ended for w in steps[i].needs + steps[i].after)]
            kept_back = held | {i for i in gated if self._rewinds(steps[i])}
            ready = [i for i in ready if not (i in kept_back and all(ended[w] for w in steps[i].needs))]
            if not ready and not running:
                assert held & waiting, "the steps wait for each other"
                break
            index = self.rng.choice(ready + list(running))
            step = steps[index]
            if index in running:
                ended[index] = self.rng.random() >= failures
                if ended[index]:
                    self._finish(step, running[index])
                elif step.action == PlanAction.RUN:
                    for name in self._writes(step):
                        self.failed[name].add(step.date)
                del running[index]
            elif (
                step.action == PlanAction.RESTORE
                and step.date
                and self.loaded_through.get(step.name) == step.date
            ):
                ended[index] = all(ended[each] for each in step.needs)
            elif all(ended[each] for each in step.needs):
                assert not any(self._versions(step) & self._versions(steps[other]) for other in running)
                running[index] = self._start(step)
            else:
                ended[index] = False
            waiting.discard(index)
        return all(ended.values())

    def expire(self):
        for name, kept in self.checkpoints.items():
            self.checkpoints[name] = dict(sorted(kept.items())[-self.keep :])

    def _is_held(self, step):
        inputs = [*step.awaits, *([("files", step.date)] if step.name == "load" else [])]
        return not self.warehouse.missing.isdisjoint(inputs)

    def _rewinds(self, step):
        return (step.date or date.min) < (self.loaded_through.get(step.name) or date.min)

    def _versions(self, step):
        return {(name, self.warehouse.dated[name] and step.date) for name in self._writes(step)}

    def _writes(self, step):
        return (
            {w.table for w in self.warehouse.jobs[step.name].writes} if step.action == "run" else {step.name}
        )

    def _start(self, step):
        warehouse, seen = self.warehouse, None
        if step.action == PlanAction.SAVE:
            assert self.loaded_through[step.name] == step.date
            return None
        if step.action == PlanAction.RUN:
            assert all(self.loaded_through.get(name) == when for name, when in step.loaded_through)
            seen = warehouse.see(warehouse.jobs[step.name], step.date, step.future_filters)
        for name in self._writes(step):
            if warehouse.dated[name]:
                warehouse.partitions[name][step.date] = HALF_WRITTEN
            else:
                warehouse.contents[name], self.loaded_through[name] = HALF_WRITTEN, None
            if step.action == PlanAction.RUN:
                self.interrupted[name].add(step.date)
        return seen

    def _finish(self, step, seen):
        warehouse = self.warehouse
        if step.action == PlanAction.RUN:
            job = warehouse.jobs[step.name]
            others = Job(
                "", "", 1, reads=[read for read in job.reads if read.table not in self._writes(step)]
            )
            now = warehouse.see(others, step.date, step.future_filters)
            assert all(each in seen for each in now), "an input changed under the run"
            warehouse.write(job, step.date, seen)
        elif step.action == PlanAction.RESTORE:
            copies = {when: copy for (name, when), copy in self.discarded.items() if name == step.name}
            warehouse.contents[step.name] = (copies | self.checkpoints[step.name] | {None: None})[step.date]
        for name in self._writes(step):
            if step.action == PlanAction.RUN:
                self.succeeded[name].add(step.date)
                self.interrupted[name].discard(step.date)
                self.failed[name].discard(step.date)
                self.dropped[name].discard(step.date)
                self.stale.discard(VersionKey(name, step.date))
            if not warehouse.dated[name]:
                self.loaded_through[name] = step.date
                if step.action != PlanAction.RESTORE:
                    self.checkpoints[name][step.date] = warehouse.contents[name]
