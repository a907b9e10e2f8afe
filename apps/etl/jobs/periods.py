"""A job's period: in words, and as a steward gives it where the code does not show it."""

from collections.abc import Sequence

from django.db import transaction
from django.utils.dates import WEEKDAYS
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from apps.catalog.definitions import lock_catalog
from apps.etl.catalog_facts import update_load_modes
from apps.etl.models import Job
from lineage import model
from lineage.messages import InputError, Message
from lineage.model import Period
from lineage.periods import PLACEHOLDER, parse

NAMES = {
    Period.HOUR.value: gettext_lazy("Hourly"),
    Period.DAY.value: gettext_lazy("Daily"),
    Period.WEEK.value: gettext_lazy("Weekly"),
    Period.MONTH.value: gettext_lazy("Monthly"),
}


def is_in_code(job: Job) -> bool:
    """Whether the repository shows that the job is not daily. A steward cannot change that."""
    return job.definition.get("period", Period.DAY) != Period.DAY


@transaction.atomic
def choose(job: Job, period: Period, fires_on: Sequence[int] = ()) -> None:
    """Later imports keep the choice, unless they show the period themselves."""
    lock_catalog()
    job.refresh_from_db()
    if is_in_code(job):
        raise InputError(Message("The repository shows how often {job} runs. Change it there.", job=job))
    if period == Period.MONTH and {1, -1} & set(fires_on) and _counts_months(job.spec):
        raise InputError(
            Message(
                "Its SQL counts months back from its date, and from a month's end that skips some months "
                "and repeats others. Add its crontab line to the repository, with the date that it passes."
            )
        )
    job.period_chosen = {} if period == Period.DAY else {"period": period, "fires_on": sorted(fires_on)}
    job.save(update_fields=["period_chosen"])
    update_load_modes()


def _counts_months(job: model.Job) -> bool:
    """As in `date -d "$1 -1 month"`, which gives March for both 31 March and 30 April."""
    dates = (parse(found) for each in job.statements for found in PLACEHOLDER.findall(each.sql))
    return any(each.steps and each.steps[0].endswith("m") for each in dates)


def describe(job: model.Job) -> str:
    if job.period == Period.HOUR:
        return _("Every hour, for the hour just ended")
    if job.period == Period.WEEK:
        days = ", ".join(str(WEEKDAYS[day - 1]) for day in job.fires_on)
        return _("Every week on {days}, for the day before").format(days=days)
    if job.period == Period.MONTH:
        days = ", ".join(_("the last") if day == -1 else str(day) for day in job.fires_on)
        return _("Every month on day {days}, for the day before").format(days=days)
    return _("Every day")
