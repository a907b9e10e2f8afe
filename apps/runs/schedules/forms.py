import zoneinfo

from cronsim import CronSim, CronSimError
from django import forms
from django.utils import timezone
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from apps.base.forms import ModelEditForm
from apps.runs.schedules.models import Schedule, Timing
from apps.warehouses.models import Warehouse


def _zones() -> list[tuple[str, str]]:
    return [(name, name) for name in sorted(zoneinfo.available_timezones() - {"localtime", "Factory"})]


class ScheduleForm(ModelEditForm):
    TIMING = {"on", "cron", "time_zone", "days_back"}

    time_zone = forms.ChoiceField(label=_("Time zone"), choices=_zones)

    class Meta:
        model = Schedule
        fields = ["on", "cron", "time_zone", "days_back", "deadline", "retries"]
        help_texts = {
            "cron": _("Minute, hour, day of the month, month and day of the week. 0 2 * * * is 02:00 daily."),
            "days_back": _("Which business date a firing loads. 1 is the day before."),
            "deadline": _("A partition or file that is awaited for longer opens an incident."),
            "retries": _("For SQL that fails while executing, as with a lost container."),
        }

    def clean_retries(self) -> int:
        given = self.cleaned_data["retries"]
        return self.instance.retries if given is None else given

    def clean_cron(self) -> str:
        fields = self.cleaned_data["cron"].split()
        if len(fields) != 5:
            raise forms.ValidationError(gettext("Give five fields, such as 0 2 * * *."))
        cron = " ".join(fields)
        try:
            next(CronSim(cron, timezone.now()))
        except CronSimError as error:
            message = gettext("This is not a cron time: {reason}.").format(reason=error)
            raise forms.ValidationError(message) from error
        except StopIteration:
            raise forms.ValidationError(gettext("This time never comes.")) from None
        return cron


class LimitsForm(ModelEditForm):
    baseline_name = "limits_baseline"

    class Meta:
        model = Warehouse
        fields = ["max_queries", "timeout_minutes"]


class TimingForm(ModelEditForm):
    class Meta:
        model = Timing
        fields = ["ready_by", "days_after", "deadline", "files_at"]
        widgets = dict.fromkeys(["ready_by", "files_at"], forms.TimeInput({"type": "time"}, format="%H:%M"))
        help_texts = {
            "ready_by": _("If it is not loaded and through its blocking rules by then, an incident opens."),
            "deadline": _("For this table's own partitions or files. Empty means the warehouse's deadline."),
            "files_at": _("Where the warehouse lets no folder be listed, a file load waits until this time."),
        }
