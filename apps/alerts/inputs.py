"""What each action takes. The page and the API both come through here."""

from collections.abc import Callable
from typing import Any, cast

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils import timezone
from django.utils.translation import gettext_lazy as _
from rest_framework import serializers

from apps.accounts import audit
from apps.accounts.models import User
from apps.alerts import actions
from apps.alerts.forms import HandlingForm
from apps.alerts.models import Incident
from apps.base.changes import compare
from apps.base.template_tags import say
from lineage.messages import InputError, Message

MAX_TEXT = 2000


def reason_field() -> serializers.CharField:
    missing = _("Give a reason.")
    return serializers.CharField(max_length=MAX_TEXT, error_messages={"blank": missing, "required": missing})


class Action(serializers.Serializer):
    does: Callable[..., bool]
    verb = audit.Verb.CHANGED

    def carry_out(self, incident: Incident, request: Any) -> bool:
        """Says whether it changed anything."""
        self.is_valid(raise_exception=True)
        before = HandlingForm(None, incident).audit_fields
        try:
            changed = type(self).does(incident, request.user, timezone.now(), **self.validated_data)
        except InputError as error:
            raise serializers.ValidationError({"detail": [say(error.message)]}) from error
        if changed:
            what = self.told(number=incident.pk, table=incident.subject)
            changes = compare(before, HandlingForm(None, incident).audit_fields)
            audit.record(request, self.verb, what, incident.get_absolute_url(), changes)
        return changed

    def told(self, **incident: object) -> Message:
        """For the audit log, which leaves out comments and reasons: people paste rows into them."""
        raise NotImplementedError

    @classmethod
    def from_page(cls, request: HttpRequest, incident: Incident) -> HttpResponse:
        form = HandlingForm(request.POST, incident)
        if not form.is_valid() and form.conflicts:
            label, value = form.conflict_list[0]
            text = _("Someone else has just changed this. {field}: {value}. Do it again to replace that.")
            messages.warning(request, text.format(field=label, value=say(value)))
            return redirect(incident)
        try:
            if not cls(data=request.POST).carry_out(incident, request):
                messages.info(request, _("That was already so, and nothing has changed."))
        except serializers.ValidationError as error:
            messages.error(
                request, " ".join(str(text) for texts in cast(dict, error.detail).values() for text in texts)
            )
        return redirect(incident)


class Acknowledge(Action):
    does = actions.acknowledge

    def told(self, **incident: object) -> Message:
        return Message("Acknowledged incident {number} on {table}", **incident)


class Assign(Action):
    does = actions.assign
    assignee = serializers.SlugRelatedField(
        slug_field="username", queryset=User.objects.filter(is_active=True), allow_null=True
    )

    def told(self, **incident: object) -> Message:
        if assignee := self.validated_data.get("assignee"):
            return Message("Assigned incident {number} on {table} to {name}", name=assignee, **incident)
        return Message("Assigned incident {number} on {table} to nobody", **incident)


class Comment(Action):
    does = actions.comment
    text = serializers.CharField(max_length=MAX_TEXT, error_messages={"blank": _("Write a comment.")})

    def told(self, **incident: object) -> Message:
        return Message("Commented on incident {number} on {table}", **incident)


class Silence(Action):
    does = actions.silence
    until = serializers.DateTimeField(allow_null=True)
    verb = audit.Verb.SILENCED

    def told(self, **incident: object) -> Message:
        if until := self.validated_data.get("until"):
            time = f"{timezone.localtime(until):%Y-%m-%d %H:%M %Z}"
            return Message("Silenced incident {number} on {table} until {time}", time=time, **incident)
        return Message("Ended the silence of incident {number} on {table}", **incident)


class Resolve(Action):
    does = actions.resolve
    reason = reason_field()
    followers = serializers.BooleanField(default=False)

    def told(self, **incident: object) -> Message:
        return Message("Resolved incident {number} on {table} by hand", **incident)
