from django.contrib import messages
from django.db.models import Avg, Count, F, Sum
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from apps.accounts import audit
from apps.accounts.rights import Right, changes_need, needs
from apps.base.paging import page_of
from apps.base.tags import say
from apps.catalog.models import Table
from apps.runs import checkpoints
from apps.runs.models import Checkpoint, Retention, SetAside
from apps.runs.views import MOST_SHOWN
from apps.runs.views.forms import RetentionForm
from apps.warehouses.session import WarehouseError
from lineage.messages import InputError, Message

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
        "set_aside": SetAside.objects.select_related("table")[:MOST_SHOWN],
    }
    return render(request, "runs/checkpoints.html", context)


@changes_need(Right.MANAGE_LOADS)
def of_table(request: HttpRequest, name: str) -> HttpResponse:
    table = get_object_or_404(Table, name=name)
    chosen = Retention.objects.filter(table=table).first()
    form = RetentionForm(request.POST or None, initial={"kept": chosen.kept if chosen else checkpoints.KEPT})
    if form.is_valid():
        Retention.objects.update_or_create(table=table, defaults=form.cleaned_data)
        what = Message("Set the checkpoints kept of {table} to {kept}", table=table, **form.cleaned_data)
        audit.record(request, audit.Verb.CHANGED, what, table.get_absolute_url())
        messages.success(request, _("Saved. Older checkpoints are dropped when the next plan ends."))
        return redirect(request.path)
    kept = KEPT.filter(table=table)
    context = {"table": table, "form": form, "checkpoints": kept, "total": kept.aggregate(**COST)}
    return render(request, "runs/table_checkpoints.html", context)


@needs(Right.MANAGE_LOADS)
@require_POST
def drop(request: HttpRequest, pk: int) -> HttpResponse:
    if aside := SetAside.objects.filter(pk=pk).first():  # a second click finds it gone
        try:
            checkpoints.drop_set_aside(aside)
        except InputError as error:
            messages.error(request, say(error.message))
        except WarehouseError as error:
            messages.error(request, str(error))
        else:
            messages.success(request, _("{copy} is dropped.").format(copy=aside.copy))
            what = Message("Dropped the copy {copy}", copy=aside.copy)
            audit.record(request, audit.Verb.CHANGED, what)
    return redirect("runs:checkpoints")
