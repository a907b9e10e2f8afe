"""The runs on a table's page, and the takeover page."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.template.loader import render_to_string
from django.utils.translation import gettext as _

from apps.accounts import audit
from apps.accounts.permissions import Permission, needs
from apps.base.changes import compare
from apps.base.forms import post_locks
from apps.base.template_tags import say
from apps.catalog.models import Table
from apps.runs.forms import TakeoverForm
from apps.runs.models import Checkpoint, Takeover
from apps.runs.presentation import hour_strips
from apps.runs.presentation.table_states import stale_among
from apps.runs.versions import takeover
from apps.runs.views import LISTED, RECENT, user_of
from apps.runs.views.schedule import timing_card
from apps.warehouses.models import Warehouse
from lineage.messages import InputError, Message
from lineage.model import Period

STRIPS_SHOWN = 3


@needs(Permission.MANAGE_LOADS)
@post_locks(Warehouse)  # the lock that `takeover.confirm` takes
def take_over(request: HttpRequest, name: str) -> HttpResponse:
    table = get_object_or_404(Table, name=name)
    form = TakeoverForm(
        request.POST or None, initial={"date": takeover.date_to_correct(table) or table.loaded_through}
    )
    if form.is_valid():
        before = takeover.audit_fields(table)
        try:
            takeover.confirm(table, form.cleaned_data["date"], user_of(request))
        except InputError as error:
            form.add_error(None, say(error.message))
        else:
            messages.success(request, _("The date is recorded."))
            what = Message("Took over {table} at {date}", table=table, date=form.cleaned_data["date"])
            changes = compare(before, takeover.audit_fields(table))
            audit.record_changes(request, what, changes, table.get_absolute_url())
            return redirect(table)
    context = {
        "table": table,
        "form": form,
        "cumulative": takeover.is_cumulative(table),
        "abandoned": takeover.is_abandoned(table),
    }
    return render(request, "runs/take_over.html", context)


def table_runs(request: HttpRequest, name: str) -> HttpResponse:
    return HttpResponse(table_runs_card(request, get_object_or_404(Table, name=name)))


def table_runs_card(request: HttpRequest, table: Table) -> str:
    """A table's latest runs, checkpoints and SLA, for its page."""
    # Separate queries each read the end of an index. One query would sort the table's whole history.
    newest, jobs = LISTED.order_by("-pk"), table.writers.values_list("pk", flat=True)
    found = set(newest.filter(table=table)[:RECENT])
    found.update(*(newest.filter(job=job)[:RECENT] for job in jobs))
    runs = sorted(found, key=lambda run: -run.pk)[:RECENT]
    last, hourly = max((run.date for run in runs if run.date), default=None), table.period == Period.HOUR
    context = {
        "table": table,
        "timing_card": timing_card(request, table) if table.kind == Table.Kind.TABLE else "",
        "runs": runs,
        "strips": hour_strips.of_tables([table.name], last, STRIPS_SHOWN)[table.name]
        if hourly and last
        else [],
        "date": last,
        "checkpoints": table.checkpoints.filter(state=Checkpoint.State.KEPT),
        "stale": stale_among(table.versions.all())[:RECENT],
        "skipped": table.versions.skips().order_by("-date")[:RECENT],
        "taken_over": takeover.date_to_correct(table),
        "abandoned": takeover.is_abandoned(table),
        "awaits_date": not Takeover.objects.filter(table=table).exists() and takeover.is_cumulative(table),
    }
    return render_to_string("runs/table_runs.html", context, request)
