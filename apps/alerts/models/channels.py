"""Alert channels, and the deliveries to them."""

import datetime as dt
from urllib.parse import urlsplit

from django.db import models
from django.urls import reverse
from django.utils.translation import gettext_lazy as _

from apps.accounts.models import User
from apps.alerts import senders
from apps.alerts.models.incidents import Incident
from apps.base.dates import BusinessDateField
from apps.base.fields import MessageField, SecretField, Unreadable
from apps.catalog.models import Layer, Table

SAME_THREAD = {"incident": models.OuterRef("incident"), "channel": models.OuterRef("channel")}


class Channel(models.Model):
    class Hears(models.TextChoices):
        ALL = "all", _("Warnings and critical incidents")
        CRITICAL = "critical", _("Critical incidents")
        ESCALATIONS = "escalations", _("Only what other channels escalate")

    name = models.CharField(_("name"), max_length=100, unique=True)
    kind = models.CharField(max_length=20, choices=senders.KINDS, default="webhook")
    url = SecretField(_("address"))  # addresses carry their own tokens
    secret = SecretField(_("signing secret"), blank=True)
    language = models.CharField(_("language"), max_length=20, blank=True)
    hears = models.CharField(_("hears of"), max_length=20, choices=Hears, default=Hears.ALL)
    layers = models.ManyToManyField(Layer, blank=True, related_name="+", verbose_name=_("in layers"))
    owners = models.ManyToManyField(User, blank=True, related_name="+", verbose_name=_("owned by"))
    downstream = models.BooleanField(_("Also when an incident upstream reaches such a table"), default=True)
    hears_ready = models.BooleanField(_("Also send an event when a table is ready"), default=False)
    escalate_to = models.ForeignKey(
        "self", models.SET_NULL, null=True, blank=True, related_name="+", verbose_name=_("escalate to")
    )
    escalate_after = models.PositiveSmallIntegerField(_("minutes before escalating"), default=15)
    # No message is sent before this time: another is being sent, or the rate limit needs a gap.
    free_at = models.DateTimeField(null=True)

    class Meta:
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("alerts:channel", args=[self.pk])

    @property
    def unreadable(self) -> bool:
        return isinstance(self.url, Unreadable) or isinstance(self.secret, Unreadable)

    @property
    def place(self) -> str:
        """The part of the address that is safe to show.

        In an Apprise address, even the host may be a token.
        """
        if self.unreadable:
            return ""
        if self.kind == senders.APPRISE:
            return f"{self.url.partition(':')[0]}://…"
        return urlsplit(self.url).hostname or ""


class DeliveryQuerySet(models.QuerySet["Delivery"]):
    def pending(self) -> "DeliveryQuerySet":
        return self.filter(state__in=[Delivery.State.WAITING, Delivery.State.HELD])

    def failing(self) -> "DeliveryQuerySet":
        """The messages whose last attempt failed, whether or not they will be tried again."""
        return self.filter(state__in=[Delivery.State.WAITING, Delivery.State.FAILED]).exclude(error="")

    def with_heard(self) -> "DeliveryQuerySet":
        """Each with its incident, and whether its channel has had any message about that."""
        sent = Delivery.objects.filter(state=Delivery.State.SENT, **SAME_THREAD)
        rows = self.select_related(
            "incident__table__owner", "incident__outage", "incident__warehouse", "table"
        )
        return rows.annotate(heard=models.Exists(sent))

    def critical_retries(self) -> "DeliveryQuerySet":
        """The messages about open critical incidents that failed, and will be tried again."""
        critical = self.filter(incident__severity=Incident.Severity.CRITICAL, incident__resolved_at=None)
        return critical.filter(state=Delivery.State.WAITING).exclude(error="")

    def due(self, now: dt.datetime) -> "DeliveryQuerySet":
        """The messages to send now.

        For each incident and channel, "opened" goes first and "resolved" last.
        """
        earlier = Delivery.objects.pending().filter(pk__lt=models.OuterRef("pk"), **SAME_THREAD)
        return self.pending().filter(
            ~models.Q(event=Delivery.Event.READY, state=Delivery.State.HELD),
            ~models.Exists(earlier.filter(event=Delivery.Event.OPENED)),
            ~models.Exists(earlier) | ~models.Q(event=Delivery.Event.RESOLVED),
            due_at__lte=now,
        )


class Delivery(models.Model):
    """One message to one channel. It is queued in the transaction that changes its incident or table."""

    class Event(models.TextChoices):
        OPENED = "opened", _("Opened")
        RAISED = "raised", _("Now critical")
        HOLDING = "holding", _("Holds more jobs")
        ESCALATED = "escalated", _("Not acknowledged")
        REMINDED = "reminded", _("Still open")
        RESOLVED = "resolved", _("Resolved")
        READY = "ready", _("Ready")  # about a table's date, and no incident

    class State(models.TextChoices):
        WAITING = "waiting", _("Waiting")
        HELD = "held", _("Postponed")
        SENT = "sent", _("Sent")
        SKIPPED = "skipped", _("Not sent")
        FAILED = "failed", _("Failed")

    incident = models.ForeignKey(Incident, models.CASCADE, null=True, related_name="deliveries")
    table = models.ForeignKey(Table, models.CASCADE, null=True, related_name="+")
    date = BusinessDateField(null=True)
    channel = models.ForeignKey(Channel, models.CASCADE, related_name="deliveries")
    event = models.CharField(max_length=20, choices=Event)
    state = models.CharField(max_length=20, choices=State, default=State.WAITING, db_index=True)
    due_at = models.DateTimeField()  # when to send it; afterwards, when it was sent
    attempts = models.PositiveIntegerField(default=0)
    error = MessageField()  # of the last attempt
    reason = MessageField()  # why it is held, was skipped or went in a digest

    heard: bool  # from `with_heard`

    objects = DeliveryQuerySet.as_manager()

    class Meta:
        ordering = ["id"]
        indexes = [models.Index(fields=["incident", "channel", "state"], name="deliveries_by_thread")]
