"""What the people who look after the loads do, while data comes wrong or late and plans go wrong."""

import contextlib

from django.utils import timezone

from apps.runs import plans, proposals
from apps.runs.commands import approvals, exports
from apps.runs.executor import worker
from apps.runs.models import ExportTask, Run
from apps.runs.plans import discards, export_reruns, foreground, skips
from apps.runs.proposals import PlanRequest, warehouse_state
from lineage.hours import Hour
from lineage.messages import InputError
from tests.runs.proof.cron import DAY, fires
from tests.runs.proof.shapes import AWAITED, IMPORTS, SHAPES, SOURCES

DELIVERED = (SOURCES | IMPORTS).keys() - {"constant"}


def load(first, last):
    [plan] = foreground.load(first, last)
    return plan


def start(site, request):
    found = proposals.read_warehouse(site.warehouse, request, timezone.now())
    if request.table:  # only the tables in reach were looked at
        everything = warehouse_state.gather(site.warehouse, set(request.dates), request.table, found.taken_at)
        assert proposals.propose(found, request).plan == proposals.propose(everything, request).plan
    return plans.start(found, request, timezone.now(), safe_part=not request.table)[0]


def work(rng, count):
    """Any due run may go next, whichever plan it is in."""
    Run.objects.update(priority=Run.Priority.REQUESTED)
    for _ in range(count):
        if due := list(Run.objects.due().values_list("pk", flat=True)):
            worker.look_at(rng.choice(due))


class Week:
    """The data of each hour and night comes, some of it wrong or late, and on-call repairs what they can."""

    def __init__(self, site, rng, mishaps, dates):
        self.site, self.rng, self.mishaps, self.dates = site, rng, mishaps, dates
        self.shapes = shapes = site.repository.shapes
        due = [(name, date) for name in shapes for date in dates if fires(site.repository.lines[name], date)]
        sources = [each for each in due if shapes[each[0]] in DELIVERED]
        made = [each for each in due if SHAPES[shapes[each[0]]].garbage is not None]
        awaited = [each for each in sources if shapes[each[0]] in AWAITED]
        self.missing = [rng.choice(awaited)] if awaited and rng.random() < 0.5 else []
        faults = {rng.choice(some) for some in (sources, sources + made, made or sources)}
        self.faults = sorted(faults - set(self.missing))
        print("wrong:", self.faults, "late:", self.missing)  # shown if it fails

    def live_through(self):
        rng = self.rng
        for today in self.dates:
            self.site.deliver_all(today, wrong=self.faults, missing=self.missing)
            self.attempt(PlanRequest(rng.choice([today, self.first(today)]), today))
            for table, date in self.faults[:]:
                if date == today and self.shapes[table] not in DELIVERED:
                    self.spoil(table, date)
            if rng.random() < 0.3:
                self.mistype()
            for table, date in self.missing[:]:
                if date <= today and rng.random() < 0.4:
                    self.skip(table, date)
                if today == self.dates[-1] or (date < today and rng.random() < 0.4):
                    self.missing.remove((table, date))
                    self.site.deliver(table, date)
            for table, date in rng.sample(self.faults, len(self.faults)):
                if today == self.dates[-1] or (date < today and rng.random() < 0.4):
                    self.repair(table, date)
            if rng.random() < 0.5:
                self.answer()
        return self.settle()

    def first(self, last):
        """A range from hour to hour would have no days."""
        return next((each for each in self.dates if each <= last and type(each) is not Hour), self.dates[0])

    def catch_up(self, last):
        print("load through", last)
        plan = load(self.first(last), last)
        for _ in range(4 * len(self.dates)):
            if not self.answer():
                break
            plan = load(self.first(last), last)
        return plan

    def attempt(self, request):
        """Some plans are left part done, so that the next one goes on beside them."""
        plan = start(self.site, request)
        print(plan, request.table, request.first, request.last)
        if self.rng.random() < 0.3:
            self.mishaps.struck["plan left running"] += 1
            self.during(work, self.rng, self.rng.randrange(4))
        else:
            self.during(foreground.drive, plan)

    def during(self, work, *arguments):
        """A job that an import takes away meanwhile may stay away for the next plan too."""
        self.mishaps.during(work, *arguments)
        if self.site.left_out and self.rng.random() < 0.6:
            self.site.import_repository()

    def answer(self):
        """Does what runs and export tasks ask of a person. Returns whether there was any such thing."""
        now, answered = timezone.now(), False
        for run in Run.objects.filter(state="held"):
            if question := approvals.question_of(run, now):
                print("approve", run, question.text)
                if "Delete those first" in str(question.text):
                    self.site.delete_exported(run.table.short_name.rpartition(".")[2], run.date)
                approvals.approve(run, None, now)
                self.mishaps.struck["approval"] += 1
                answered = True
        exports.review(now)
        for task in ExportTask.objects.order_by("date"):
            if exports.is_ready(task):
                with contextlib.suppress(InputError):  # it is planned already, or must wait for an input
                    plan = export_reruns.start(task, None, now)
                    print("export again", task.job, task.date)
                    self.site.delete_exported(task.job.spec.exports[0].target.rpartition(".")[2], task.date)
                    foreground.drive(plan)
                    self.mishaps.struck["export task"] += 1
                    answered = True
        return answered

    def spoil(self, table, date):
        if self.site.left_out:
            self.site.import_repository()
        if Run.objects.unfinished() or self.site.has_marks():
            self.catch_up(date)
        if self.site.table(table).versions.loaded().filter(date=date).exists():
            print("spoil", table, date)
            self.site.spoil(table, date)
        else:  # it waits for a missing date
            self.faults.remove((table, date))

    def mistype(self):
        """Nothing ever came for these dates, so only a job that needs nothing could rightly load one."""
        if self.site.repository.needs_nothing or self.site.left_out:
            return
        self.mishaps.struck["mistyped date"] += 1
        date = self.dates[0] - self.rng.choice([2, 9, 365]) * DAY
        before = self.site.rows()
        settled = not Run.objects.unfinished() and not self.site.has_marks()
        with contextlib.suppress(InputError):
            plan = load(date, date)
            assert not settled or self.site.rows() == before
            if plan.runs.unfinished() and (following := discards.discard(plan, None, timezone.now())):
                foreground.drive(following)

    def skip(self, table, date):
        print("skip", table, date)
        self.mishaps.struck["skip"] += 1
        with contextlib.suppress(InputError):  # as when it is skipped already
            if plan := skips.skip(self.site.table(table), date, date, None, timezone.now()):
                self.during(foreground.drive, plan)

    def repair(self, table, date):
        if self.site.left_out:
            self.site.import_repository()
        if self.shapes[table] in DELIVERED:
            # A load that is planned would take the new files, and the rerun would then wait for them.
            if Run.objects.under_way().filter(table=self.site.table(table), date=date):
                self.catch_up(date)
            self.site.deliver(table, date)
        try:
            self.attempt(PlanRequest(date, date, self.site.table(table)))
        except plans.PlanRefused as refused:
            print("refused", table, date, *refused.refusal.reasons)
            assert self.missing or self.site.has_marks()  # it is tried again later
        else:
            self.faults.remove((table, date))

    def settle(self):
        if self.site.left_out:
            self.site.import_repository()
        for table, date in self.faults:
            self.catch_up(self.dates[-1])
            if self.shapes[table] in DELIVERED:
                self.site.deliver(table, date)
            foreground.rerun(self.site.table(table), date)
        last = self.catch_up(self.dates[-1])
        # A run that was under way may rightly fail, and stop the plan that waits for it.
        given_up = Run.objects.filter(state="failed", dependents__run__plan=last).exclude(plan=last)
        return self.catch_up(self.dates[-1]) if given_up.exists() else last
