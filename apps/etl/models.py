from dataclasses import replace

from django.conf import settings
from django.db import models
from django.urls import reverse
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from apps.base import work
from apps.base.fields import MessageField, SecretField
from apps.catalog.models import Column, Table
from apps.etl import job_definitions
from apps.warehouses.models import Warehouse
from lineage import model


class Repository(models.Model):
    """An ETL repository, as of its latest import. Each paste and each written job is a small one."""

    class Origin(models.TextChoices):
        FILES = "files", _("Imported")
        PASTED = "pasted", _("Pasted")
        WRITTEN = "written", _("Written in the browser")
        WAREHOUSE = "warehouse", _("Read from the warehouse")  # the views that only it has

    origin = models.CharField(max_length=10, choices=Origin, default=Origin.FILES)
    text = models.TextField(blank=True)  # a written job as it was typed, with no password
    database = models.TextField(blank=True)  # for table names that say none
    variables = SecretField(blank=True, default="")  # see `imports.variables`
    name = models.TextField(_("name"), unique=True)
    path = models.TextField(blank=True)
    warehouse = models.ForeignKey(Warehouse, models.SET_NULL, null=True, related_name="repositories")
    tables = models.ManyToManyField(Table, related_name="repositories")
    imported_at = models.DateTimeField(auto_now=True)
    runs_commands = models.BooleanField(default=False)  # its command jobs are Tierline's by default
    coverage = models.JSONField(default=dict)  # as `lineage.model.Coverage`; empty if it was not measured

    class Meta:
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("etl:repository", args=[self.pk])


class GitSource(models.Model):
    """The branch that is polled for a repository."""

    repository = models.OneToOneField(Repository, models.CASCADE, related_name="git")
    address = models.CharField(_("address"), max_length=500)
    branch = models.CharField(_("branch"), max_length=200, default="main")
    minutes = models.PositiveSmallIntegerField(default=5)
    username = models.CharField(max_length=200, blank=True)
    token = SecretField(blank=True)
    certificate = models.TextField(blank=True)
    ssh_key = SecretField(blank=True)
    host_key = models.TextField(blank=True)
    commit = models.TextField(blank=True)  # the last one that was made an import
    due_at = models.DateTimeField(null=True)
    polled_at = models.DateTimeField(null=True)
    failing_since = models.DateTimeField(null=True)
    error = MessageField(blank=True)  # of the last poll

    class Meta:
        ordering = ["pk"]

    def get_absolute_url(self) -> str:
        return reverse("etl:git_source", args=[self.pk])


class JobQuerySet(models.QuerySet["Job"]):
    def internal(self) -> "JobQuerySet":
        """The active jobs that Tierline runs, or will run once they are no longer paused."""
        return self.filter(active=True, runnable=True).exclude(run_by=Job.RunBy.EXTERNAL)

    def paused(self) -> "JobQuerySet":
        return self.filter(active=True, runnable=True, run_by=Job.RunBy.PAUSED)


class Job(models.Model):
    class RunBy(models.TextChoices):
        TIERLINE = "tierline", _("Tierline")
        PAUSED = "paused", _("Paused")
        EXTERNAL = "external", _("External")  # another scheduler runs it

    repository = models.ForeignKey(Repository, models.PROTECT, null=True, related_name="jobs")
    name = models.TextField()
    definition = models.JSONField(default=dict)  # see `job_definitions`; read and written through `spec`
    runnable = models.BooleanField(default=True)
    active = models.BooleanField(default=True)  # never while it is retired
    chosen_at = models.DateTimeField(null=True)  # when a steward made it the active one
    retired = models.BooleanField(default=False)  # gone from its repository, and kept for its runs
    run_by = models.CharField(max_length=10, choices=RunBy, default=RunBy.TIERLINE)
    run_by_chosen = models.BooleanField(default=False)  # by a person, so imports keep it
    # The steps of the repository's own scheduler that run it too, each as flow, name, file and line.
    scheduled_by = models.JSONField(default=list)
    # The `column_order.Order` that it was checked against, of each table where that matters and was known.
    column_order = models.JSONField(default=dict)
    overruled = models.JSONField(default=list)  # in English, the `faults` that a steward found mistaken
    declared = models.JSONField(default=dict)  # the reads and writes that a steward added to a command's
    repeatable = models.BooleanField(default=False)  # a steward says that its commands may run twice
    period_chosen = models.JSONField(default=dict)  # a steward's `period` and `fires_on`
    reads = models.ManyToManyField(Table, related_name="readers")
    writes = models.ManyToManyField(Table, related_name="writers")

    objects = JobQuerySet.as_manager()

    class Meta:
        ordering = ["name", "pk"]
        constraints = [models.UniqueConstraint(fields=["repository", "name"], name="one_job_a_name")]
        # In the row, these fields follow the long definition.
        indexes = [models.Index(fields=["active", "runnable", "run_by", "id"], name="jobs_by_state")]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("overview:job", args=[self.pk])

    @property
    def written(self) -> bool:
        return bool(self.repository and self.repository.origin == Repository.Origin.WRITTEN)

    @property
    def external(self) -> bool:
        """Whether only something else can load its tables: it is left to another scheduler, or cannot run."""
        return self.run_by == self.RunBy.EXTERNAL or not self.runnable

    @property
    def spec(self) -> model.Job:
        """What was read from the repository, with a steward's choice of `active`, tables and period."""
        spec = job_definitions.load({**self.definition, "active": self.active}, self.declared)
        return job_definitions.with_period(spec, **self.period_chosen) if self.period_chosen else spec

    @spec.setter
    def spec(self, spec: model.Job) -> None:
        if spec.faults and all(str(each.message) in self.overruled for each in spec.faults):
            spec = replace(spec, missing=None)
        self.name = spec.name
        self.runnable = spec.runnable
        self.definition = job_definitions.dump(spec)


class CommandWorker(models.Model):
    """The workers of one machine that have the same `TIERLINE_COMMAND_ROOTS`."""

    queue = models.TextField(unique=True)
    jobs = models.JSONField()  # the fingerprint of each command job in those folders
    seen_at = models.DateTimeField()


class JobVersion(models.Model):
    """A job's SQL from one moment on. The latest is the current one."""

    job = models.ForeignKey(Job, models.CASCADE, related_name="versions")
    number = models.PositiveIntegerField()
    sql = models.TextField()
    author = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+")
    saved_at = models.DateTimeField(auto_now_add=True)
    commit = models.JSONField(default=dict)  # its `id`, `author` and `message`, if it came from git

    class Meta:
        ordering = ["-number"]
        constraints = [models.UniqueConstraint(fields=["job", "number"], name="one_version_a_number")]

    def get_absolute_url(self) -> str:
        return f"{reverse('overview:job', args=[self.job_id])}?version={self.number}#versions"


class Transfer(models.Model):
    """As `lineage.model.Transfer`: a copy into the warehouse or out of it, which Tierline does not run."""

    repository = models.ForeignKey(Repository, models.CASCADE, related_name="transfers")
    source = models.ForeignKey(Table, models.CASCADE, related_name="exports")
    target = models.ForeignKey(Table, models.CASCADE, related_name="imports")
    command = models.TextField()
    file = models.TextField()
    line = models.PositiveIntegerField()
    where = models.TextField(null=True)  # noqa: DJ001  (an empty filter picks every row)
    date_column = models.TextField(blank=True, default="")

    class Meta:
        ordering = ["file", "line", "pk"]


class Edge(models.Model):
    """As `lineage.model.Edge`. One with no repository was added by a person, or observed in a run."""

    repository = models.ForeignKey(Repository, models.CASCADE, null=True, related_name="edges")
    job = models.ForeignKey(Job, models.CASCADE, null=True, related_name="edges")
    source_table = models.ForeignKey(Table, models.CASCADE, related_name="edges_out")
    source_column = models.ForeignKey(Column, models.CASCADE, null=True, related_name="edges_out")
    target_table = models.ForeignKey(Table, models.CASCADE, related_name="edges_in")
    target_column = models.ForeignKey(Column, models.CASCADE, null=True, related_name="edges_in")
    kind = models.CharField(max_length=10)
    expression = models.TextField(blank=True)
    copied = models.BooleanField(default=False)
    counted = models.BooleanField(default=False)
    partial = models.BooleanField(default=False)
    digest = models.TextField(blank=True, default="")
    paths = models.TextField(blank=True, default="[]")  # as JSON
    file = models.TextField(blank=True)
    line = models.PositiveIntegerField(default=0)
    author = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+")
    note = models.TextField(blank=True, default="")
    observed_in = models.TextField(blank=True, default="", db_default="")  # the OpenLineage job
    # The columns that a person or a run named. While its table lacks one, the edge joins the tables.
    source_name = models.TextField(blank=True, default="")
    target_name = models.TextField(blank=True, default="")

    class Meta:
        # A hop through the graph, either way, reads only an index.
        indexes = [
            models.Index(fields=["source_table", "target_table"]),
            models.Index(fields=["target_table", "source_table"]),
            models.Index(fields=["source_column", "target_table", "target_column"]),
            models.Index(fields=["job"], condition=models.Q(partial=True), name="partial_edges"),
        ]


class ComputedValue(models.Model):
    """A count of a table's rows, the date or a constant. It is a step of a column's path, and no edge."""

    repository = models.ForeignKey(Repository, models.CASCADE, related_name="computed_values")
    job = models.ForeignKey(Job, models.CASCADE, null=True, related_name="+")
    counted_table = models.ForeignKey(Table, models.CASCADE, null=True, related_name="+")
    column = models.ForeignKey(Column, models.CASCADE, related_name="+")
    kind = models.CharField(max_length=10)
    expression = models.TextField()
    file = models.TextField()
    line = models.PositiveIntegerField()


class FormerEdge(models.Model):
    """An edge that has left the code. The rows that it loaded are still there.

    It goes by names, since its tables may be deleted. With no source column, it was an untraced load.
    """

    source_table = models.CharField(max_length=400, db_index=True)
    source_column = models.CharField(max_length=400, blank=True)
    target_table = models.CharField(max_length=400, db_index=True)
    target_column = models.CharField(max_length=400)
    digest = models.TextField(blank=True)
    paths = models.TextField(default="[]")
    copied = models.BooleanField(default=False)
    expression = models.TextField(blank=True)


class FormerColumn(models.Model):
    """A column of a deleted table, whose name or comment suggested personal data."""

    table = models.CharField(max_length=400)
    name = models.CharField(max_length=400)
    suggested = models.CharField(max_length=10)


class Finding(models.Model):
    class Severity(models.TextChoices):  # the worst first
        ERROR = "error", _("Error")
        WARNING = "warning", _("Warning")
        INFO = "info", _("Info")

    repository = models.ForeignKey(Repository, models.CASCADE, related_name="findings")
    jobs = models.ManyToManyField(Job, related_name="findings")  # those in whose text it stands
    code = models.CharField(_("code"), max_length=100)
    severity = models.CharField(_("severity"), max_length=10, choices=Severity)
    file = models.TextField()
    line = models.PositiveIntegerField()
    message = MessageField()

    class Meta:
        ordering = [
            models.Case(
                models.When(severity="error", then=0), models.When(severity="warning", then=1), default=2
            ),
            "file",
            "line",
            "pk",
        ]


class Import(work.Work):
    """An upload on its way in. The upload itself is a file, which is deleted once it is read."""

    class State(models.TextChoices):
        WAITING = work.WAITING, _("Waiting")
        RUNNING = work.RUNNING, _("Reading")
        READY = "ready", _("Ready to confirm")
        PENDING = "pending", _("Pending")  # confirmed, but no worker has its commands' files yet
        APPLIED = "applied", _("Imported")
        FAILED = work.FAILED, _("Failed")
        DISCARDED = "discarded", _("Discarded")

    state = models.CharField(max_length=10, choices=State, default=State.WAITING, db_index=True)
    origin = models.CharField(max_length=10, choices=Repository.Origin)
    filename = models.TextField(blank=True)
    name = models.TextField(blank=True)  # of the repository; if not given, it is set when the upload is read
    database = models.TextField()  # if not given, it is set when the upload is read
    variables = SecretField(blank=True, default="")  # see `imports.variables`
    commit = models.JSONField(default=dict)  # as `JobVersion.commit`
    unattended = models.BooleanField(default=False)  # it needs confirming only if it has a breaking change
    polled = models.BooleanField(default=False)
    warehouse = models.ForeignKey(Warehouse, models.SET_NULL, null=True, related_name="+")
    move_from = models.ForeignKey(Warehouse, models.SET_NULL, null=True, related_name="+")
    author = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+")
    created_at = models.DateTimeField()
    commands = models.BooleanField(default=False)  # it makes the repository's command jobs Tierline's
    awaited = models.JSONField(default=dict)  # while pending: the fingerprint of each changed command job
    percent = models.PositiveSmallIntegerField(default=0)
    reading = models.TextField(blank=True)  # JSON of what was read, with no password, until it is applied
    preview = models.TextField(blank=True)  # JSON of what that changes

    class Meta:
        ordering = ["-pk"]

    def get_absolute_url(self) -> str:
        return reverse("etl:import", args=[self.pk])

    @property
    def progress(self) -> work.Progress:
        text = gettext("Reading: %(percent)s%%") % {"percent": self.percent}
        return work.Progress(text, self.percent, 100)
