"""Incidents and their timelines."""

import datetime as dt

from django.contrib.auth.models import AnonymousUser
from django.db import models
from django.db.models.functions import Coalesce
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from apps.accounts.models import User
from apps.base.dates import BusinessDateField
from apps.base.fields import MessageField, unknown_reads
from apps.catalog.models import Table
from apps.warehouses.models import Warehouse
from lineage.messages import Message


class IncidentQuerySet(models.QuerySet["Incident"]):
    def unresolved(self) -> "IncidentQuerySet":
        return self.filter(resolved_at=None)

    def failing(self) -> "IncidentQuerySet":
        """Unresolved, and not merely waiting for its repair to end."""
        return self.unresolved().filter(passed_at=None)

    def of_tables(self) -> "IncidentQuerySet":
        return self.filter(warehouse=None)

    def roots(self) -> "IncidentQuerySet":
        return self.filter(root=None)

    def needing_attention(self) -> "IncidentQuerySet":
        """The roots that are open, or that still have an open related incident."""
        return self.filter(pk__in=Incident.objects.unresolved().values(top=Coalesce("root", "pk")))

    def of(self, user: User | AnonymousUser) -> "IncidentQuerySet":
        """Those assigned to the user or on a table of theirs, and the roots of such incidents."""
        own = models.Q(assignee=user.pk) | models.Q(table__owner=user.pk, warehouse=None)
        return self.filter(own | models.Exists(Incident.objects.filter(own, root=models.OuterRef("pk"))))

    def listed(self) -> "IncidentQuerySet":
        """For lists. Each has `related_count`, the number of its open related incidents."""
        related = Incident.objects.unresolved().filter(root=models.OuterRef("pk")).values("root")
        related_count = Coalesce(
            models.Subquery(related.annotate(count=models.Count("pk")).values("count")), 0
        )
        rows = self.select_related("table__layer", "assignee", "warehouse")
        return rows.defer("table__ddl").annotate(related_count=related_count)


class Incident(models.Model):
    """One thing that went wrong.

    One with a `root` is a related incident: it is listed there, and never alerts.
    """

    class State(models.TextChoices):
        OPEN = "open", _("Open")
        RESOLVED = "resolved", _("Resolved")

    class Severity(models.TextChoices):
        WARNING = "warning", _("Warning")
        CRITICAL = "critical", _("Critical")

    class Kind(models.TextChoices):
        RUN = "run", _("Failed run")
        RULE = "rule", _("Failed rule")
        CHECK = "check", _("Rule that could not run")
        LATE = "late", _("Late data")
        UNREADY = "unready", _("Missed SLA")
        REWOUND = "rewound", _("Rewound table")
        SCHEDULE = "schedule", _("Schedule")
        DRIFT = "drift", _("Changed schema")
        IMPORT = "import", _("Import")

    cause = models.CharField(max_length=200)  # the key by which the calling code opens and resolves it
    kind = models.CharField(max_length=20, choices=Kind, default=Kind.RUN)
    table = models.ForeignKey(Table, models.PROTECT, related_name="incidents")
    # Set if it is about a whole warehouse. Its `table` is then only for the API, which always gives one.
    warehouse = models.ForeignKey(Warehouse, models.SET_NULL, null=True, related_name="+")
    date = BusinessDateField()
    outage = models.ForeignKey(Warehouse, models.SET_NULL, null=True, related_name="+")  # if unreachable
    rules = models.JSONField(default=list)  # the ids of the failing rules
    holds = models.BooleanField(default=False)  # it holds jobs: a blocking rule, orphaned query or backup
    title = MessageField()
    evidence = models.TextField(blank=True)  # may quote rows, as Hive's errors do, so it is never sent
    evidence_message = MessageField(default=None)  # the same, if it has Tierline's words to translate
    reads = models.JSONField(default=unknown_reads)  # what the evidence may quote; see `sensitivity.reads`
    root = models.ForeignKey("self", models.SET_NULL, null=True, related_name="related_incidents")
    # Its cause, if the code that opened it knows that. Otherwise the root is found from lineage.
    explained_by = models.ForeignKey("self", models.SET_NULL, null=True, related_name="explains")
    severity = models.CharField(_("severity"), max_length=20, choices=Severity, default=Severity.CRITICAL)
    # Before a related incident raised it.
    own_severity = models.CharField(max_length=20, choices=Severity, default=Severity.CRITICAL)
    state = models.CharField(_("state"), max_length=20, choices=State, default=State.OPEN, db_index=True)
    opened_at = models.DateTimeField()
    since = models.DateTimeField(default=timezone.now)  # when it opened, or became or ceased to be an outage
    seen_at = models.DateTimeField(default=timezone.now)  # when it last failed
    awaits_repair = models.BooleanField(default=False)  # other tables were built from its bad data
    passed_at = models.DateTimeField(null=True)  # when its cause passed, if it had to await that repair
    resolved_at = models.DateTimeField(null=True, db_index=True)
    resolution = MessageField(default=None)  # how it ended
    dismissed = models.BooleanField(default=False)  # it was resolved by hand
    acknowledged_at = models.DateTimeField(null=True)
    acknowledged_by = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+")
    assignee = models.ForeignKey(User, models.SET_NULL, null=True, related_name="incidents")
    silenced_until = models.DateTimeField(null=True)

    objects = IncidentQuerySet.as_manager()

    class Meta:
        ordering = ["-id"]
        constraints = [
            models.UniqueConstraint(
                fields=["cause"], condition=models.Q(resolved_at=None), name="one_incident_a_cause"
            )
        ]

    def get_absolute_url(self) -> str:
        return reverse("overview:incident", args=[self.pk])

    @property
    def subject(self) -> Table | Warehouse:
        return self.warehouse or self.table

    @property
    def translated_evidence(self) -> str:
        """Not yet redacted."""
        return self.evidence_message.say_all(gettext) if self.evidence_message else self.evidence

    @property
    def repairing(self) -> bool:
        return bool(self.passed_at and not self.resolved_at)

    @property
    def why_unresolvable(self) -> Message | None:
        """Resolving it by hand would hide what still holds jobs."""
        if not self.holds:
            return None
        if self.kind == self.Kind.RUN:
            return Message(
                "{table} still holds jobs, so this would open again. Take the step at the top of the "
                "incident's page, and it resolves by itself.",
                table=self.table,
            )
        return Message(
            "A blocking rule on {table} still holds jobs. Rerun it or let the load through first.",
            table=self.table,
        )

    def silenced(self, now: dt.datetime | None = None) -> bool:
        return bool(self.silenced_until and (now or timezone.now()) < self.silenced_until)


class Entry(models.Model):
    """A line of an incident's timeline."""

    incident = models.ForeignKey(Incident, models.CASCADE, related_name="entries")
    at = models.DateTimeField()
    user = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+")  # None if Tierline did it
    what = MessageField()
    text = models.TextField(blank=True)  # the user's comment or reason

    class Meta:
        ordering = ["id"]
