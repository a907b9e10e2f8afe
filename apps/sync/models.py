"""What was read from the warehouses, and the syncs that read it."""

from django.conf import settings
from django.db import models
from django.urls import reverse
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from apps.base import work
from apps.catalog.models import Table
from apps.warehouses.models import Warehouse
from lineage import model
from lineage.messages import Message


class SyncSetting(models.Model):
    class Every(models.IntegerChoices):
        NEVER = 0, _("Only when asked")
        HOUR = 1, _("Every hour")
        SIX_HOURS = 6, _("Every 6 hours")
        DAY = 24, _("Every day")

    warehouse = models.OneToOneField(Warehouse, models.CASCADE, related_name="sync_setting")
    databases = models.JSONField(default=list, blank=True)  # patterns; if empty, the catalog's databases
    hours = models.PositiveSmallIntegerField(_("schedule"), choices=Every, default=Every.NEVER)


class Sync(work.Work):
    """One reading of a warehouse's tables, done in the background."""

    State = work.WorkState

    warehouse = models.ForeignKey(Warehouse, models.CASCADE, related_name="syncs")
    databases = models.JSONField(default=list)
    state = models.CharField(max_length=10, choices=State, default=State.WAITING)
    author = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+")
    created_at = models.DateTimeField()
    finished_at = models.DateTimeField(null=True)
    done = models.PositiveIntegerField(default=0)
    total = models.PositiveIntegerField(default=0)
    unread = models.JSONField(default=dict)  # the error of each table or database that was not read

    class Meta:
        ordering = ["-pk"]
        constraints = [
            models.UniqueConstraint(
                fields=["warehouse"], condition=models.Q(finished_at=None), name="one_sync_a_warehouse"
            )
        ]

    def get_absolute_url(self) -> str:
        return reverse("sync:sync", args=[self.warehouse.name])

    def unread_reasons(self) -> dict[str, str]:
        """In the reader's language. Tierline's own words are stored as messages, and the server's as text."""
        return {
            name: reason if isinstance(reason, str) else Message.load(reason).say(gettext)
            for name, reason in self.unread.items()
        }

    @property
    def progress(self) -> work.Progress:
        if not self.total:
            return work.Progress(gettext("Listing tables…"))
        text = gettext("Reading tables: %(done)s of %(total)s") % {"done": self.done, "total": self.total}
        return work.Progress(text, self.done, self.total)


class SyncedTable(models.Model):
    """A table as its warehouse held it when last read. A figure that is None is not known."""

    table = models.OneToOneField(Table, models.CASCADE, related_name="synced")
    warehouse = models.ForeignKey(Warehouse, models.CASCADE, related_name="+")
    synced_at = models.DateTimeField()
    missing = models.BooleanField(default=False)  # the warehouse does not have it, so it has no figures
    columns = models.JSONField(default=list)  # as in `SchemaVersion`
    comment = models.TextField(blank=True)
    location = models.TextField(blank=True)
    date_keys = models.JSONField(default=dict)
    view = models.TextField(blank=True)  # the script that would create it, if it is a view
    format = models.TextField(blank=True)
    size = models.PositiveBigIntegerField(null=True)  # bytes, from the files and never from statistics
    files = models.PositiveBigIntegerField(null=True)
    partitions = models.PositiveIntegerField(null=True)  # None if it is not partitioned
    oldest = models.DateField(null=True)  # of its date partitions, leaving out those such as 9999-12-31
    newest = models.DateField(null=True)
    given = models.JSONField(default=list)  # the columns that sync last wrote to the catalog, if any
    given_at = models.DateTimeField(null=True)  # when their names or order last changed
    drift = models.JSONField(default=list)  # how it differed from the catalog's definition, at `compared_at`
    compared_at = models.DateTimeField(null=True)
    accepted = models.JSONField(default=list)  # the part of `drift` that a steward has accepted
    accepted_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+")
    accepted_at = models.DateTimeField(null=True)

    @property
    def column_specs(self) -> list[model.Column]:
        return [model.Column(*column) for column in self.columns]


class SchemaVersion(models.Model):
    """A table's columns in the warehouse, from one sync until the next that found others."""

    table = models.ForeignKey(Table, models.CASCADE, related_name="schema_versions")
    seen_at = models.DateTimeField()
    columns = models.JSONField()  # name, type, comment and whether a partition key; none once dropped

    class Meta:
        ordering = ["-pk"]
