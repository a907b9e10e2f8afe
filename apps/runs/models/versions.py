from django.conf import settings
from django.db import models
from django.utils.translation import gettext_lazy as _

from apps.catalog.models import Table
from apps.runs.models.plans import Plan
from apps.warehouses.models import Warehouse


class VersionQuerySet(models.QuerySet["Version"]):
    def loaded(self) -> "VersionQuerySet":
        return self.filter(loaded_at__isnull=False)

    def touched(self) -> "VersionQuerySet":
        """Loaded, or begun."""
        return self.exclude(loaded_at=None, interrupted=False)

    def skips(self) -> "VersionQuerySet":
        """Without the partitions that were only reported late."""
        return self.filter(models.Q(given_up=True) | models.Q(loaded_at=None), skipped=True)

    def stale(self) -> "VersionQuerySet":
        return self.filter(stale_in__gt=0)  # unlike IS NOT NULL, SQLite answers this from the index


class Version(models.Model):
    """What is known of a table for a date."""

    table = models.ForeignKey(Table, models.CASCADE, related_name="versions")
    date = models.DateField()
    loaded_at = models.DateTimeField(null=True)  # by a run, or when its partition was first seen
    empty = models.BooleanField(default=False)  # its run succeeded and made no partition
    interrupted = models.BooleanField(default=False)  # from the start of a write until one succeeds
    # The stale mark. Only a run of this plan clears it: an older run may have read what is now known wrong.
    stale_in = models.ForeignKey(Plan, models.RESTRICT, null=True, related_name="marks")
    # The plan that first made the mark, or last asked for the date. Later plans only take it up.
    asked_in = models.ForeignKey(Plan, models.SET_NULL, null=True, related_name="asked_for")
    skipped = models.BooleanField(default=False)  # readers do without it, until a plan finds its data
    given_up = models.BooleanField(default=False)  # a person skipped it, and not an input of it
    lacked = models.JSONField(default=list)  # the inputs that it waited for then, whose coming ends the skip

    objects = VersionQuerySet.as_manager()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["table", "date"], name="one_version_a_date")]
        indexes = [
            models.Index(fields=["table", "date", "loaded_at"]),  # planning counts a year from this alone
            models.Index(fields=["date"]),
            models.Index(fields=["loaded_at"]),
            models.Index(fields=["table"], condition=models.Q(interrupted=True), name="interrupted_versions"),
            models.Index(fields=["table", "date"], condition=models.Q(stale_in__gt=0), name="stale_versions"),
            models.Index(fields=["table"], condition=models.Q(empty=True), name="empty_versions"),
            models.Index(fields=["table"], condition=models.Q(skipped=True), name="skipped_versions"),
        ]


class Checkpoint(models.Model):
    """A copy of an undated table as of a date, inside the warehouse."""

    class State(models.TextChoices):
        MAKING = "making", _("Being made")
        KEPT = "kept", _("Kept")
        DISCARDED = "discarded", _("Discarded")  # its copy is dropped once no run can be using it

    warehouse = models.ForeignKey(Warehouse, models.CASCADE, related_name="checkpoints")
    table = models.ForeignKey(Table, models.CASCADE, related_name="checkpoints")
    date = models.DateField()
    copy = models.TextField()  # database.table
    partitions = models.JSONField(default=list)  # the copy is flat, so it would forget the empty ones
    state = models.CharField(max_length=20, choices=State, default=State.MAKING)
    size = models.BigIntegerField(null=True)  # in bytes, where the warehouse tells
    rows = models.BigIntegerField(null=True)
    took = models.DurationField(null=True)

    class Meta:
        ordering = ["-date", "-pk"]


class Retention(models.Model):
    """How many checkpoints a table keeps, where a steward has said."""

    table = models.OneToOneField(Table, models.CASCADE, related_name="retention")
    kept = models.PositiveSmallIntegerField()


class Takeover(models.Model):
    """Where Tierline's loading of a table begins."""

    table = models.OneToOneField(Table, models.CASCADE, related_name="takeover")
    date = models.DateField(null=True)  # the last that something else loaded; None if it was empty
    first = models.DateField(null=True)  # of the daily job, where a first-load script comes before it
    confirmed_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True)


class WriteCount(models.Model):
    """How many writes of a table this database knows of. The warehouse keeps the same count."""

    table = models.OneToOneField(Table, models.CASCADE, related_name="write_count")
    count = models.PositiveIntegerField(default=0)
