"""The forms for plan requests, takeovers, checkpoints, schedules and SLAs."""

import datetime as dt
import zoneinfo
from typing import Any

from cronsim import CronSim, CronSimError
from django import forms
from django.utils import timezone
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from apps.base.dates import DateOrHourField
from apps.base.forms import EditForm, ManyKeysField, ModelEditForm
from apps.catalog.forms.fields import as_field_error
from apps.catalog.models import Table
from apps.catalog.names import find_table
from apps.etl.jobs import declarations
from apps.etl.models import Job
from apps.runs.commands.tables import find_output
from apps.runs.models import JobSettings, Schedule, Timing
from apps.runs.moving_over import chains
from apps.runs.proposals import PlanRequest, tables_to_load
from apps.warehouses.models import Warehouse
from lineage.messages import InputError
from lineage.model import Mode, Period


class DateInput(forms.DateInput):
    """A date, with a choice of hour beside it once any table is hourly."""

    input_type = "date"
    template_name = "runs/date_and_hour.html"

    def __init__(self) -> None:
        super().__init__(format="%Y-%m-%d")

    def value_from_datadict(self, data: Any, files: Any, name: str) -> Any:
        day, hour = data.get(name), data.get(f"{name}_hour")
        return f"{day or data.get('date')}T{hour}" if hour else day  # a range may end on the day it begins

    def get_context(self, name: str, value: Any, attrs: Any) -> dict[str, Any]:
        day, _mark, hour = (self.format_value(value) or "").partition("T")
        context = super().get_context(name, day, attrs)
        if hour or Table.objects.filter(period=Period.HOUR).exists():
            context["widget"] |= {"hour": hour, "hours": [f"{each:02}" for each in range(24)]}
        return context


class BusinessDateForm(forms.Form):
    date = DateOrHourField(label=_("Date"), widget=DateInput)


class TakeoverForm(EditForm, BusinessDateForm):
    def contested(self, mine: set[str], theirs: set[str]) -> set[str]:
        return {"date"}  # the user confirms the date in the form, even if they did not type it


class TakeoversForm(forms.Form):
    """It edits nothing stored: a table that has been given a date meanwhile is refused."""

    date = DateOrHourField(label=_("Loaded through"), widget=forms.TextInput({"placeholder": "2024-03-01"}))
    tables = forms.Field(widget=forms.MultipleHiddenInput, error_messages={"required": _("Tick a table.")})


class HandoverForm(forms.Form):
    ACTIONS = {  # who then runs the jobs, and who must run a job now for it to change
        "pause": (Job.RunBy.PAUSED, Job.RunBy.TIERLINE),
        "resume": (Job.RunBy.TIERLINE, Job.RunBy.PAUSED),
        "take": (Job.RunBy.TIERLINE, Job.RunBy.EXTERNAL),
        "leave": (Job.RunBy.EXTERNAL, None),
    }

    action = forms.ChoiceField(choices=[(each, each) for each in ACTIONS])
    jobs = ManyKeysField(Job.objects.only("pk"))


class DatesForm(BusinessDateForm):
    to = DateOrHourField(
        label=_("To (optional)"), widget=DateInput, required=False, help_text=_("The last date of a range.")
    )
    plan_request: PlanRequest

    def clean(self) -> dict[str, Any]:
        data = self.cleaned_data
        if not self.errors:
            try:
                self.plan_request = self.request_for(data["date"], data["to"] or data["date"])
            except InputError as error:
                raise forms.ValidationError(error.message.say(gettext)) from error
        return data

    def request_for(self, first: dt.date, last: dt.date) -> PlanRequest:
        raise NotImplementedError


class LoadForm(DatesForm):
    tables = forms.CharField(
        label=_("Only these tables (optional)"),
        required=False,
        help_text=_("Separate their names with spaces."),
    )
    upstream = forms.BooleanField(label=_("Also load what they need"), required=False)
    chain = forms.IntegerField(widget=forms.HiddenInput, required=False)  # by one of its jobs

    def request_for(self, first: dt.date, last: dt.date) -> PlanRequest:
        data = self.cleaned_data
        tables = tables_to_load(data["tables"].replace(",", " ").split(), first, last)
        if data["chain"] and not tables:
            tables = chains.outputs(data["chain"])
        return PlanRequest(first, last, tables=tables, upstream=data["upstream"])


class RerunForm(DatesForm):
    table = forms.CharField(label=_("Table"), max_length=400, widget=forms.TextInput({"list": "tables"}))
    field_order = ["table"]

    def request_for(self, first: dt.date, last: dt.date) -> PlanRequest:
        return PlanRequest(first, last, find_output(self.cleaned_data["table"]))


class ConfirmForm(forms.Form):
    key = forms.UUIDField(widget=forms.HiddenInput)
    safe_part = forms.BooleanField(widget=forms.HiddenInput, required=False)
    shown = forms.CharField(widget=forms.HiddenInput)  # each warehouse's fingerprint

    def clean_shown(self) -> list[str]:
        return self.cleaned_data["shown"].split()


class RetentionForm(EditForm):
    kept = forms.IntegerField(
        label=_("Checkpoints to keep"),
        min_value=1,
        max_value=1000,
        help_text=_(
            "The latest counts as one. A rerun from before the oldest rebuilds the table from its first date."
        ),
    )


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
            "days_back": _("Which business date a scheduled run loads. 1 is the day before."),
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


class JobSettingsForm(ModelEditForm):
    class Meta:
        model = JobSettings
        fields = ["retries", "timeout_minutes", "queue"]
        help_texts = {
            **dict.fromkeys(["retries", "timeout_minutes"], _("Empty means the warehouse's.")),
            "queue": _("For its sessions on Hive. Empty means that of the address, or of the script."),
        }


class TimingForm(ModelEditForm):
    class Meta:
        model = Timing
        fields = ["sla_time", "days_after", "sla_minutes", "deadline", "files_at"]
        widgets = dict.fromkeys(["sla_time", "files_at"], forms.TimeInput({"type": "time"}, format="%H:%M"))
        help_texts = {
            "sla_time": _("If it has not loaded and passed its blocking rules by then, an incident opens."),
            "deadline": _("For this table's own partitions or files. Empty means the warehouse's deadline."),
            "files_at": _("Where the warehouse lets no folder be listed, a file load waits until this time."),
        }
        help_texts["sla_minutes"] = help_texts["sla_time"]

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        for name in ("sla_time", "days_after") if self.instance.hourly else ("sla_minutes",):
            del self.fields[name]
        if self.instance.hourly:
            self.fields["files_at"].label = _("Files complete at (only the minutes count)")


class TablesField(forms.CharField):
    def __init__(self, label: Any, help_text: Any = "") -> None:
        super().__init__(label=label, help_text=help_text, required=False, max_length=20_000)

    def clean(self, value: Any) -> list[Table]:
        with as_field_error():
            return list(dict.fromkeys(map(find_table, super().clean(value).replace(",", " ").split())))


class CommandForm(EditForm):
    reads = TablesField(_("It also reads"), _("Tables, with commas between."))
    days_back = forms.IntegerField(
        label=_("Earlier days that it reads"), min_value=0, max_value=3660, required=False
    )
    replaces = TablesField(_("It replaces"), _("The date's partition of each, or all of an undated table."))
    adds_to = TablesField(_("It adds rows to"), _("Tierline empties the date's partition first."))
    repeatable = forms.BooleanField(
        label=_("Repeatable"),
        help_text=_("Running it twice for a date does no harm, so Tierline may retry it."),
        required=False,
    )

    def __init__(self, job: Job, data: Any = None) -> None:
        reads, writes = job.declared.get("reads", []), job.declared.get("writes", [])
        adds = [each["table"] for each in writes if each["mode"] in (Mode.APPEND, Mode.CUMULATIVE)]
        initial = {
            "reads": ", ".join(each["table"] for each in reads),
            "days_back": max((-each["first"] for each in reads), default=0),
            "replaces": ", ".join(each["table"] for each in writes if each["table"] not in adds),
            "adds_to": ", ".join(adds),
            "repeatable": job.repeatable,
        }
        super().__init__(data, initial=initial, prefix="command")
        self.job = job

    def clean_days_back(self) -> int:
        return self.cleaned_data["days_back"] or 0

    def clean(self) -> None:
        given = self.cleaned_data
        with as_field_error():
            declarations.check_writable(self.job, [*given.get("replaces", ()), *given.get("adds_to", ())])
