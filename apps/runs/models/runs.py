"""Runs, the dependencies between them, and their attempts."""

import datetime as dt

from django.conf import settings
from django.db import models
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from apps.alerts.models import Incident
from apps.base.dates import BusinessDateField
from apps.base.fields import MessageField, SecretField, unknown_reads
from apps.catalog.models import Table
from apps.checks.models import Result
from apps.etl.models import Job
from apps.runs import job_effects
from apps.runs.models.job_settings import JobSettings
from apps.runs.models.plans import Plan


class RunQuerySet(models.QuerySet["Run"]):
    def has_load_to_come(self, table: Table, first: dt.date, last: dt.date) -> bool:
        loads = self.unfinished().filter(action=Run.Action.LOAD, written=False, job__writes=table.pk)
        return loads.filter(date__within=(first, last)).exists()

    def unfinished(self) -> "RunQuerySet":
        return self.filter(state__in=Run.UNFINISHED)

    def unfinished_table_dates(self) -> set[tuple[int, dt.date | None]]:
        """The id of each table that an unfinished run will write or check, with the run's date."""
        runs = self.unfinished().order_by()
        return {
            *runs.values_list("table", "date"),
            *runs.exclude(job=None).values_list("job__writes", "date"),
        }

    def due(self) -> "RunQuerySet":
        """The waiting or held runs whose dependencies have all ended."""
        before = Dependency.objects.filter(run=models.OuterRef("pk"), earlier__state__in=Run.UNFINISHED)
        return self.filter(~models.Exists(before), state__in=Run.STARTABLE)

    def unstarted(self) -> "RunQuerySet":
        """The runs that a new plan replaces, if it conflicts with theirs."""
        return self.filter(state__in=Run.STARTABLE, written=False)

    def under_way(self) -> "RunQuerySet":
        """The runs that a new plan does not replace: they are running, or have written their data."""
        return self.unfinished().filter(models.Q(state=Run.State.RUNNING) | models.Q(written=True))

    def needing_person(self) -> "RunQuerySet":
        """The runs that pages show as held."""
        return self.filter(state=Run.State.HELD).exclude(clears_itself=True, incident=None)

    def cancelling(self) -> "RunQuerySet":
        return self.filter(cancelled_at__isnull=False, written=False)

    def touching(self, tables: list[Table]) -> "RunQuerySet":
        """The unfinished runs that read or change the tables."""
        jobs = Job.objects.filter(models.Q(reads__in=tables) | models.Q(writes__in=tables))
        return self.unfinished().filter(models.Q(table__in=tables) | models.Q(job__in=jobs))

    def moving(self) -> bool:
        """Whether any of these runs is running, or waits only for a worker."""
        waiting = Run.objects.filter(state=Run.State.WAITING)
        return (
            self.unfinished()
            .filter(models.Q(state=Run.State.RUNNING) | models.Q(pk__in=waiting.due()))
            .exists()
        )

    def external_loads(self) -> "RunQuerySet":
        return self.filter(action=Run.Action.EXTERNAL_LOAD)

    def shown(self) -> "RunQuerySet":
        return self.select_related("job", "table__layer")


class Run(models.Model):
    """One step of a plan: usually a job for a date."""

    class Action(models.TextChoices):
        LOAD = "load", _("Load")
        RESTORE = "restore", _("Restore")
        SAVE = "save", _("Checkpoint")
        CHECK = "check", _("Check")
        EXTERNAL_LOAD = "report", _("External load")

    class State(models.TextChoices):
        WAITING = "waiting", _("Waiting")  # for earlier runs, or for a worker
        HELD = "held", _("Held")  # by a blocking rule, or for an external input
        RUNNING = "running", _("Running")
        SUCCEEDED = "succeeded", _("Succeeded")
        FAILED = "failed", _("Failed")
        SKIPPED = "skipped", _("Skipped")  # a run that it needs did not succeed
        REPLACED = "replaced", _("Replaced")  # by a newer plan
        CANCELLED = "cancelled", _("Cancelled")

    class Priority(models.IntegerChoices):
        """Which runs get a free slot first."""

        SCHEDULED = 0
        REQUESTED = 1  # a person's load or rerun of one date
        BACKFILL = 2  # of several dates, or work that an earlier plan left
        SPARE = 3  # it takes a slot only while no other run could use it

    STARTABLE = (State.WAITING, State.HELD)
    UNFINISHED = (*STARTABLE, State.RUNNING)

    plan = models.ForeignKey(Plan, models.CASCADE, related_name="runs")
    action = models.CharField(max_length=20, choices=Action)
    job = models.ForeignKey(Job, models.PROTECT, null=True, related_name="runs")
    table = models.ForeignKey(Table, models.PROTECT, related_name="runs")  # a load may write others too
    date = BusinessDateField(null=True, db_index=True)  # None restores the table to empty
    reason = MessageField()
    awaits = models.JSONField(default=list)  # [table, date] of each external partition that it needs
    loaded_through = models.JSONField(default=dict)  # the date that each undated table must have at its start
    future_filters = models.JSONField(default=list)  # tables whose future partitions it must not see
    shape = models.CharField(max_length=64, blank=True)  # a digest of the job when it was planned

    state = models.CharField(max_length=20, choices=State, default=State.WAITING, db_index=True)
    note = MessageField()  # what holds it, or why it failed or was skipped
    incident = models.ForeignKey(Incident, models.SET_NULL, null=True, related_name="runs")
    clears_itself = models.BooleanField(null=True)  # its hold should end with nobody's help
    look_at = models.DateTimeField(null=True)  # the sweep does not send it to a worker before then
    tries = models.PositiveIntegerField(default=0)  # the latest attempt; no other may change the run
    leased_until = models.DateTimeField(null=True)
    interruptions = models.PositiveIntegerField(default=0)  # times that its worker died
    outages = models.PositiveIntegerField(default=0)  # times that it could not reach the warehouse
    failures = models.PositiveIntegerField(default=0)  # retries after it failed while executing
    retry_at = models.DateTimeField(null=True)  # the end of its pause before a retry
    slots = models.PositiveSmallIntegerField(default=1)  # the query slots that it takes while it runs
    wants_slot = models.BooleanField(default=False)  # it waits only for a free query slot
    priority = models.PositiveSmallIntegerField(choices=Priority, default=Priority.REQUESTED)
    start_by = models.DateTimeField(null=True)  # the latest start that still meets every SLA downstream
    cancelled_at = models.DateTimeField(null=True)  # it stays RUNNING until its query has stopped
    written = models.BooleanField(default=False)  # its data is in place, and only its rules remain
    job_version = models.PositiveIntegerField(null=True)  # the number of the `JobVersion` that wrote it
    rows_written = models.JSONField(null=True)  # by table, for those where it is known
    failed_rules = models.PositiveIntegerField(default=0)
    started_at = models.DateTimeField(null=True)
    ended_at = models.DateTimeField(null=True)

    objects = RunQuerySet.as_manager()

    class Meta:
        ordering = ["pk"]  # within a plan, the order of its steps
        indexes = [
            models.Index(fields=["table", "date"]),
            models.Index(fields=["table", "id"]),  # or PostgreSQL scans all runs for a table's newest
            models.Index(fields=["job", "id"]),
            models.Index(fields=["plan", "state", "failed_rules"]),  # all that a plan's progress reads
            models.Index(fields=["job"], condition=models.Q(action="report"), name="reports_of_job"),
            models.Index(fields=["table"], condition=models.Q(action="restore"), name="restores_of_table"),
        ]

    def __str__(self) -> str:
        return f"{self.get_action_display()} {self.table} {self.date or ''}".strip()

    def get_absolute_url(self) -> str:
        return reverse("runs:run", args=[self.pk])

    @property
    def unfinished(self) -> bool:
        return self.state in self.UNFINISHED

    @property
    def shown_state(self) -> "Run.State":
        return self.State(self.shown_as(self.state, self.clears_itself, self.incident_id))

    @classmethod
    def shown_as(cls, state: str, clears_itself: bool | None, incident: int | None) -> str:
        """Pages say "Held" only where a person must act. Data that is not yet overdue is just awaited."""
        return cls.State.WAITING if state == cls.State.HELD and clears_itself and not incident else state

    @property
    def changes(self) -> list[str]:
        """The tables whose rows or checkpoints it changes."""
        if self.job:
            return list(dict.fromkeys(write.table for write in self.job.spec.writes))
        return [] if self.action == self.Action.CHECK else [self.table.name]

    @property
    def outputs(self) -> list[str]:
        """The tables whose versions it makes. For a command that writes none, those stand for its work."""
        targets = [each.target for each in self.job.spec.exports] if self.job else []
        return self.changes or targets or ([self.table.name] if self.job else [])

    @property
    def has_commands(self) -> bool:
        """Whether it has yet to run a job with commands."""
        is_load = self.action == self.Action.LOAD and not self.written
        return bool(is_load and self.job and self.job.spec.command_steps)

    @property
    def tables(self) -> set[str]:
        """The tables that it reads or changes, according to the job's current definition."""
        return {self.table.name, *(self.job.spec.tables if self.job else ())}

    @property
    def moves_files(self) -> bool:
        return bool(self.job and not self.written and job_effects.moves(self.job.spec))

    @property
    def most_retries(self) -> int:
        return JobSettings.of(self.job).retries_on(self.plan.warehouse)

    @property
    def timeout_minutes(self) -> int:
        return JobSettings.of(self.job).timeout_on(self.plan.warehouse)

    @property
    def rows(self) -> int | None:
        """The rows that it wrote to its own table, if that is known."""
        return (self.rows_written or {}).get(self.table.name)

    @property
    def duration(self) -> dt.timedelta | None:
        end = timezone.now() if self.state == self.State.RUNNING else self.ended_at
        return end - self.started_at if end and self.started_at else None

    def results(self) -> models.QuerySet[Result]:
        assert self.date
        tables = self.job.writes.all() if self.job else [self.table]
        return Result.objects.current().filter(rule__table__in=tables, date=self.date)

    def failing_results(self) -> models.QuerySet[Result]:
        return Result.objects.failing().filter(pk__in=self.results()).select_related("rule")


class Dependency(models.Model):
    """`run` does not start until `earlier` has ended."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="dependencies")
    earlier = models.ForeignKey(Run, models.CASCADE, related_name="dependents")
    needed = models.BooleanField()  # `earlier` must also have succeeded


class Attempt(models.Model):
    run = models.ForeignKey(Run, models.CASCADE, related_name="attempts")
    number = models.PositiveIntegerField()
    worker = models.TextField()  # host and process
    log = models.TextField(blank=True)
    outline = models.TextField(blank=True, default="")  # the log's lines that can hold no row's value
    # What the rest of the log may quote; see `sensitivity.reads`.
    reads = models.JSONField(default=unknown_reads)
    started_at = models.DateTimeField()
    ended_at = models.DateTimeField(null=True)

    class Meta:
        ordering = ["-number"]
        constraints = [models.UniqueConstraint(fields=["run", "number"], name="one_attempt_a_number")]


class OpenSession(models.Model):
    """A warehouse session that may still be running a query. The row is stored before its first statement."""

    attempt = models.ForeignKey(Attempt, models.CASCADE, related_name="sessions")
    client = models.TextField()
    handle = SecretField()  # whoever has it can use the session
    look_at = models.DateTimeField(null=True)  # the sweep does not try to stop it before then


class Acceptance(models.Model):
    """A steward's consent that a job runs without the commands in its script that change files."""

    job = models.OneToOneField(Job, models.CASCADE, related_name="acceptance")
    steps = models.CharField(max_length=64)  # a digest, so that a changed command needs new consent
    accepted_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+")
    accepted_at = models.DateTimeField()


class Heartbeat(models.Model):
    """One row: when a worker last did the periodic work, which shows that beat and the broker are alive."""

    at = models.DateTimeField()
