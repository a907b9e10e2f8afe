"""The queries that users run from the Query page or the API."""

import datetime as dt

from django.conf import settings
from django.db import models
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext

from apps.accounts.models import Via
from apps.base import work
from apps.base.fields import SecretField
from apps.base.template_tags import duration
from apps.queries.engines import QueryEngine
from apps.warehouses.models import Warehouse


class Query(work.Work):
    """One person's SELECT, which nobody else can open. Whatever may hold a row's value is encrypted."""

    State = work.WorkState

    class Limit(models.TextChoices):
        ROWS = "rows"
        BYTES = "bytes"

    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="queries")
    via = models.CharField(max_length=10, choices=Via, default=Via.PAGE)
    warehouse = models.ForeignKey(Warehouse, models.CASCADE, related_name="+")
    dialect = models.CharField(max_length=20)
    database = models.CharField(max_length=400, blank=True)  # of the tables that are named without one
    sql = SecretField()
    state = models.CharField(max_length=10, choices=State, default=State.WAITING, db_index=True)
    created_at = models.DateTimeField()
    started_at = models.DateTimeField(null=True)
    finished_at = models.DateTimeField(null=True)
    reads = models.JSONField(default=dict)  # each table or view, with the columns that the query uses
    full_scans = models.JSONField(default=dict)  # each table whose every partition it reads, with its keys
    columns = models.JSONField(default=list)
    row_count = models.PositiveIntegerField(null=True)
    cut_by = models.CharField(max_length=10, choices=Limit, blank=True)
    # These two are emptied when they expire. Read them through `results`, which applies the data policy.
    result = SecretField(blank=True)
    evidence = SecretField(blank=True)  # the warehouse's error
    evidence_reads = models.JSONField(default=list)  # what it may quote, from `sensitivity.reads`
    expired = models.BooleanField(default=False)

    class Meta:
        ordering = ["-pk"]
        verbose_name_plural = "queries"

    def get_absolute_url(self) -> str:
        return reverse("queries:query", args=[self.pk])

    @property
    def progress(self) -> work.Progress:
        facts = {"engine": self.engine_title, "time": duration(self.elapsed)}
        return work.Progress(gettext("Running on %(engine)s: %(time)s") % facts)

    @property
    def engine_title(self) -> str:
        return QueryEngine(self.warehouse, self.dialect).title

    @property
    def elapsed(self) -> dt.timedelta | None:
        return (self.finished_at or timezone.now()) - self.started_at if self.started_at else None
