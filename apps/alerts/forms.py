"""The channel form, and the input of each action on an incident, which the page and the API share."""

from collections.abc import Callable
from typing import Any, cast
from urllib.parse import urlsplit

from django import forms
from django.conf import settings
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils import timezone
from django.utils.translation import get_language, gettext
from django.utils.translation import gettext_lazy as _
from rest_framework import serializers

from apps.accounts import audit
from apps.accounts.models import User
from apps.alerts import actions
from apps.alerts.models import Channel, Incident
from apps.alerts.senders import APPRISE, SENDERS
from apps.alerts.senders.apprise_services import service_at
from apps.base.changes import Fields, compare
from apps.base.fields import Unreadable
from apps.base.forms import EditForm, ManyKeysField, ModelEditForm
from apps.base.template_tags import say
from lineage.messages import InputError, Message

MAX_TEXT = 2000


def _hidden(label: Any) -> forms.CharField:
    widget = forms.PasswordInput({"autocomplete": "new-password"})  # the page never shows the stored value
    return forms.CharField(label=label, max_length=2000, required=False, widget=widget)


class ChannelForm(ModelEditForm):
    """The instance must have its `kind` set.

    An address or secret that is left empty keeps its stored value.
    """

    url = _hidden(_("Address"))
    secret = _hidden(_("Signing secret"))
    unsigned = forms.BooleanField(label=_("Forget the signing secret"), required=False)
    language = forms.ChoiceField(label=_("Language of messages"), choices=lambda: settings.LANGUAGES)
    escalate_after = forms.IntegerField(label=_("Minutes before escalating"), min_value=1, max_value=10_080)

    field_order = ["name", "url", "secret", "unsigned"]
    governs = {"secret": ["url", "unsigned"]}

    class Meta:
        model = Channel
        fields = [
            *["name", "url", "secret", "language"],
            *["hears", "layers", "owners", "downstream", "hears_ready", "escalate_to", "escalate_after"],
        ]
        field_classes = {"layers": ManyKeysField, "owners": ManyKeysField}
        widgets = {"layers": forms.CheckboxSelectMultiple, "owners": forms.CheckboxSelectMultiple}
        help_texts = {
            "layers": _("With none ticked, any layer."),
            "owners": _("With none ticked, any owner or none."),
            "hears_ready": _("For another scheduler: a date is loaded, and past its blocking rules."),
            "escalate_to": _("Told once, if nobody acknowledges an incident in time."),
        }

    def __init__(self, data: Any, instance: Channel) -> None:
        language = (instance.language or settings.LANGUAGE_CODE) if instance.pk else get_language()
        super().__init__(data, instance=instance, initial={"language": language})
        self.others = Channel.objects.exclude(pk=instance.pk)
        escalate_to = cast(forms.ModelChoiceField, self.fields["escalate_to"])
        escalate_to.empty_label, escalate_to.queryset = _("Nobody"), self.others
        sender = SENDERS[instance.kind]
        self.fields["url"].help_text = _("Such as {example}").format(example=sender.example)
        self.fields["secret"].help_text = sender.secret_help
        for name in "url", "secret":
            if (saved := getattr(instance, name)) and not isinstance(saved, Unreadable):
                self.fields[name].widget.attrs["placeholder"] = _("Saved. Leave empty to keep it.")
        if not sender.secret_help:
            del self.fields["secret"]
        if instance.kind != "webhook":
            del self.fields["hears_ready"]
        if not instance.secret:
            del self.fields["unsigned"]

    def clean_url(self) -> str:
        url, kind = self.cleaned_data["url"], self.instance.kind
        if not url and self.instance.url:
            return self.instance.url
        if url and kind == APPRISE:
            try:
                service_at(url)
            except InputError as error:
                raise forms.ValidationError(say(error.message)) from None
        elif not _is_web_address(url):
            raise forms.ValidationError(
                gettext("Give an address such as {example}").format(example=SENDERS[kind].example)
            )
        if SENDERS[kind].gap and (twin := next((each for each in self.others if each.url == url), None)):
            message = gettext("{name} already posts to this bot. Two channels could pass its rate limit.")
            raise forms.ValidationError(message.format(name=twin))
        return url

    def clean_secret(self) -> str:
        return self.cleaned_data["secret"] or ("" if self.data.get("unsigned") else self.instance.secret)


class HandlingForm(EditForm):
    """Detects that a colleague has changed an incident's assignee or silence since the page was loaded."""

    assignee = forms.CharField(label=_("Assignee"), required=False)
    until = forms.CharField(label=_("Silenced until"), required=False)

    def __init__(self, data: Any, incident: Incident) -> None:
        assignee, until = incident.assignee, incident.silenced_until
        initial = {
            "assignee": assignee and assignee.username,
            "until": until and f"{timezone.localtime(until):%Y-%m-%d %H:%M %Z}",
        }
        super().__init__(data, initial=initial)

    def contested(self, mine: set[str], theirs: set[str]) -> set[str]:
        return {name for name in self.fields if name in self.data}

    @property
    def audit_fields(self) -> Fields:
        return {self.label_of(name): self.initial[name] for name in self.fields}


def reason_field() -> serializers.CharField:
    missing = _("Give a reason.")
    return serializers.CharField(max_length=MAX_TEXT, error_messages={"blank": missing, "required": missing})


class IncidentAction(serializers.Serializer):
    perform: Callable[..., bool]
    verb = audit.Verb.CHANGED

    def carry_out(self, incident: Incident, request: Any) -> bool:
        """Validate the input, perform the action and audit it. Returns whether it changed anything."""
        self.is_valid(raise_exception=True)
        before = HandlingForm(None, incident).audit_fields
        try:
            changed = type(self).perform(incident, request.user, timezone.now(), **self.validated_data)
        except InputError as error:
            raise serializers.ValidationError({"detail": [say(error.message)]}) from error
        if changed:
            what = self.audit_message(number=incident.pk, table=incident.subject)
            changes = compare(before, HandlingForm(None, incident).audit_fields)
            audit.record(request, self.verb, what, incident.get_absolute_url(), changes)
        return changed

    def audit_message(self, **incident: object) -> Message:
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


class Acknowledge(IncidentAction):
    perform = actions.acknowledge

    def audit_message(self, **incident: object) -> Message:
        return Message("Acknowledged incident {number} on {table}", **incident)


class Assign(IncidentAction):
    perform = actions.assign
    assignee = serializers.SlugRelatedField(
        slug_field="username", queryset=User.objects.filter(is_active=True), allow_null=True
    )

    def audit_message(self, **incident: object) -> Message:
        if assignee := self.validated_data.get("assignee"):
            return Message("Assigned incident {number} on {table} to {name}", name=assignee, **incident)
        return Message("Assigned incident {number} on {table} to nobody", **incident)


class Comment(IncidentAction):
    perform = actions.comment
    text = serializers.CharField(max_length=MAX_TEXT, error_messages={"blank": _("Write a comment.")})

    def audit_message(self, **incident: object) -> Message:
        return Message("Commented on incident {number} on {table}", **incident)


class Silence(IncidentAction):
    perform = actions.silence
    until = serializers.DateTimeField(allow_null=True)
    verb = audit.Verb.SILENCED

    def audit_message(self, **incident: object) -> Message:
        if until := self.validated_data.get("until"):
            time = f"{timezone.localtime(until):%Y-%m-%d %H:%M %Z}"
            return Message("Silenced incident {number} on {table} until {time}", time=time, **incident)
        return Message("Ended the silence of incident {number} on {table}", **incident)


class Resolve(IncidentAction):
    perform = actions.resolve
    reason = reason_field()
    followers = serializers.BooleanField(source="with_related", default=False)

    def audit_message(self, **incident: object) -> Message:
        return Message("Resolved incident {number} on {table} by hand", **incident)


def _is_web_address(url: str) -> bool:
    """Django's URL validator refuses the one-word host names of closed networks."""
    try:
        parts = urlsplit(url)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False
