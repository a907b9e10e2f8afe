"""The pages of checkpoints and backups."""

from django.contrib import messages
from django.db.models import Avg, Count, F, Sum
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from apps.accounts import audit
from apps.accounts.permissions import Permission, changes_need, needs
from apps.base.forms import post_locks
from apps.base.pagination import page_of
from apps.catalog.models import Table
from apps.runs.forms import RetentionForm
from apps.runs.models import Backup, Checkpoint, Retention
from apps.runs.versions import backups, checkpoints
from apps.runs.views import MOST_SHOWN
from apps.sensitivity.policy import DataPolicy
from apps.sensitivity.redaction import explain
from apps.warehouses.session import WarehouseError
from lineage.messages import Message

KEPT = Checkpoint.objects.filter(state=Checkpoint.State.KEPT)
COST = {"count": Count("pk"), "bytes": Sum("size"), "all_rows": Sum("rows"), "time": Sum("took")}


def costs(request: HttpRequest) -> HttpResponse:
    tables = KEPT.values(name=F("table__name"), kept=F("table__retention__kept")).annotate(
        **COST, each=Avg("took")
    )
    largest = (F("bytes").desc(nulls_last=True), F("all_rows").desc(nulls_last=True), "name")
    context = {
        "total": KEPT.aggregate(**COST),
        "page": page_of(request, tables.order_by(*largest)),
        "usual": checkpoints.KEPT,
        "backups": Backup.objects.listed().select_related("table", "run")[:MOST_SHOWN],
    }
    return render(request, "runs/checkpoints.html", context)


@changes_need(Permission.MANAGE_LOADS)
@post_locks(Table, "name")
def of_table(request: HttpRequest, name: str) -> HttpResponse:
    table = get_object_or_404(Table, name=name)
    chosen = Retention.objects.filter(table=table).first()
    form = RetentionForm(request.POST or None, initial={"kept": chosen.kept if chosen else checkpoints.KEPT})
    if form.is_valid():
        Retention.objects.update_or_create(table=table, defaults=form.cleaned_data)
        what = Message("Changed the checkpoints kept of {table}", table=table)
        audit.record_changes(request, what, form.changes, table.get_absolute_url())
        messages.success(request, _("Saved. Older checkpoints are dropped when the next plan ends."))
        return redirect(request.path)
    kept = KEPT.filter(table=table)
    context = {"table": table, "form": form, "checkpoints": kept, "total": kept.aggregate(**COST)}
    return render(request, "runs/table_checkpoints.html", context)


@needs(Permission.MANAGE_LOADS)
@require_POST
def drop(request: HttpRequest, pk: int) -> HttpResponse:
    if backup := Backup.objects.filter(
        pk=pk, state=Backup.State.KEPT
    ).first():  # a second click finds it gone
        try:
            backups.drop(backup)
        except WarehouseError as error:
            messages.error(request, explain(error, DataPolicy.of(request)))
        else:
            messages.success(request, _("{copy} is dropped.").format(copy=backup.copy))
            what = Message("Dropped the copy {copy}", copy=backup.copy)
            audit.record(request, audit.Verb.CHANGED, what)
    return redirect("runs:checkpoints")


@needs(Permission.MANAGE_LOADS)
@require_POST
def abandon(request: HttpRequest, pk: int) -> HttpResponse:
    """Give up on a backup that can never be restored."""
    if backup := Backup.objects.to_restore().filter(pk=pk).first():
        backups.abandon(backup)
        messages.success(
            request, _("{table} will not be restored. The next plan loads it again.").format(table=backup)
        )
        what = Message("Gave up restoring {table} from its backup", table=backup)
        audit.record(request, audit.Verb.CHANGED, what, backup.table.get_absolute_url())
    return redirect("runs:checkpoints")
