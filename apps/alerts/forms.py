from typing import Any, cast
from urllib.parse import urlsplit

from django import forms
from django.conf import settings
from django.utils import timezone
from django.utils.translation import get_language, gettext
from django.utils.translation import gettext_lazy as _

from apps.alerts.models import Channel, Incident
from apps.alerts.senders import SENDERS
from apps.alerts.senders.others import service_at
from apps.base.changes import Fields
from apps.base.fields import Unreadable
from apps.base.forms import EditForm, ModelEditForm
from apps.base.template_tags import say
from lineage.messages import InputError

Kind = Channel.Kind
EXAMPLES: dict[str, str] = {
    Kind.DINGTALK: "https://oapi.dingtalk.com/robot/send?access_token=…",
    Kind.WECOM: "https://qyapi.weixin.qq.com/cgi-bin/webhook/send?key=…",
    Kind.FEISHU: "https://open.feishu.cn/open-apis/bot/v2/hook/…",
    Kind.APPRISE: "mailtos://user:password@mail.example.com?to=oncall@example.com",
    Kind.WEBHOOK: "https://alerts.example.com/hook",
}
SECRETS: dict[str, Any] = {
    Kind.DINGTALK: _("From the robot's security settings. It starts with SEC."),
    Kind.FEISHU: _("From the bot's security settings, if it checks signatures."),
    Kind.WEBHOOK: _("Any long random text. With it, the receiver can check who sent a message."),
}


def _hidden(label: Any) -> forms.CharField:
    widget = forms.PasswordInput({"autocomplete": "new-password"})  # never drawn with its value
    return forms.CharField(label=label, max_length=2000, required=False, widget=widget)


class ChannelForm(ModelEditForm):
    """For an instance that has its kind. A secret that is left empty is kept."""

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
            *["hears", "layers", "owners", "downstream", "escalate_to", "escalate_after"],
        ]
        widgets = {"layers": forms.CheckboxSelectMultiple, "owners": forms.CheckboxSelectMultiple}
        help_texts = {
            "layers": _("With none ticked, any layer."),
            "owners": _("With none ticked, any owner or none."),
            "escalate_to": _("Told once, if nobody acknowledges an incident in time."),
        }

    def __init__(self, data: Any, instance: Channel) -> None:
        language = (instance.language or settings.LANGUAGE_CODE) if instance.pk else get_language()
        super().__init__(data, instance=instance, initial={"language": language})
        self.others = Channel.objects.exclude(pk=instance.pk)
        escalate_to = cast(forms.ModelChoiceField, self.fields["escalate_to"])
        escalate_to.empty_label, escalate_to.queryset = _("Nobody"), self.others
        self.fields["url"].help_text = _("Such as {example}").format(example=EXAMPLES[instance.kind])
        self.fields["secret"].help_text = SECRETS.get(instance.kind, "")
        for name in "url", "secret":
            if (saved := getattr(instance, name)) and not isinstance(saved, Unreadable):
                self.fields[name].widget.attrs["placeholder"] = _("Saved. Leave empty to keep it.")
        if instance.kind not in SECRETS:
            del self.fields["secret"]
        if not instance.secret:
            del self.fields["unsigned"]

    def clean_url(self) -> str:
        url, kind = self.cleaned_data["url"], self.instance.kind
        if not url and self.instance.url:
            return self.instance.url
        if url and kind == Kind.APPRISE:
            try:
                service_at(url)
            except InputError as error:
                raise forms.ValidationError(say(error.message)) from None
        elif not _is_web_address(url):
            raise forms.ValidationError(
                gettext("Give an address such as {example}").format(example=EXAMPLES[kind])
            )
        if SENDERS[kind].gap and (twin := next((each for each in self.others if each.url == url), None)):
            message = gettext("{name} already posts to this bot. Two channels could pass its rate limit.")
            raise forms.ValidationError(message.format(name=twin))
        return url

    def clean_secret(self) -> str:
        return self.cleaned_data["secret"] or ("" if self.data.get("unsigned") else self.instance.secret)


class HandlingForm(EditForm):
    """An incident's assignee and silence, of which its page sends one at a time."""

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


def _is_web_address(url: str) -> bool:
    """Django's URL validator refuses the one-word host names of closed networks."""
    try:
        parts = urlsplit(url)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False
