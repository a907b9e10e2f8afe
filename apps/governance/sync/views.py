from functools import partial
from itertools import pairwise
from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils import timezone
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_POST

from apps.accounts import audit
from apps.accounts.models import User
from apps.accounts.rights import Right, changes_need
from apps.base import work
from apps.base.changes import Fields, compare
from apps.base.forms import EditForm, post_locks
from apps.base.paging import page_of
from apps.catalog.models import Table
from apps.catalog.parts import table_of
from apps.governance.models import SchemaVersion, Stored, SyncSetting
from apps.governance.sync import adopting, drift, reviewing, storing, syncs, tasks
from apps.sensitivity import redaction
from apps.sensitivity.policy import DataPolicy
from apps.warehouses.models import Warehouse
from apps.warehouses.session import SqlError
from lineage.messages import InputError, Message
from lineage.model import Column
from lineage.sql.relation import Ref

VERSIONS_SHOWN = 20


class SettingForm(EditForm):
    databases = forms.CharField(
        label=_("Databases"),
        required=False,
        max_length=5000,
        help_text=_("Names with spaces between; * stands for any text. If empty, those in the catalog."),
    )
    hours = forms.TypedChoiceField(label=_("Schedule"), choices=SyncSetting.Every.choices, coerce=int)

    def clean_databases(self) -> list[str]:
        try:
            return syncs.patterns_in(self.cleaned_data["databases"])
        except InputError as error:
            raise forms.ValidationError(error.message.say(gettext)) from error


def overview(request: HttpRequest) -> HttpResponse:
    warehouses = list(Warehouse.objects.all())
    if len(warehouses) == 1:
        return redirect("governance:sync", warehouses[0].name)
    return render(request, "governance/sync/overview.html", {"warehouses": warehouses})


@changes_need(Right.EDIT_CATALOG)
@post_locks(Warehouse, "name")
def sync(request: HttpRequest, name: str) -> HttpResponse:
    warehouse = get_object_or_404(Warehouse, name=name)
    setting = SyncSetting.objects.filter(warehouse=warehouse).first() or SyncSetting()
    initial = {"databases": " ".join(setting.databases), "hours": setting.hours}
    form = SettingForm(request.POST or None, initial=initial)
    if form.is_valid():
        saved, _new = SyncSetting.objects.update_or_create(warehouse=warehouse, defaults=form.cleaned_data)
        what = Message("Changed how {name} is synced", name=name)
        audit.record_changes(
            request, what, compare(_audit_fields(setting), _audit_fields(saved)), request.path
        )
        messages.success(request, gettext("Saved."))
        return redirect(request.path)
    drifting = Stored.objects.filter(warehouse=warehouse).exclude(drift=[]).select_related("table")
    rows: list[dict[str, Any]] = [
        {"table": row.table, "drift": _drift(row)} for row in drifting.defer("columns", "given", "table__ddl")
    ]
    rows.sort(key=lambda row: (not any(each["breaks"] for each in row["drift"]), row["table"].name))
    sync = warehouse.syncs.first()
    context = {
        "warehouse": warehouse,
        "form": form,
        "sync": sync,
        "unread": _unread(sync.unread if sync else {}, DataPolicy.of(request)),
        "has_read": Stored.objects.filter(warehouse=warehouse).exists(),
        "page": page_of(request, rows),
        "gaining": adopting.would_gain(storing.tables_of(warehouse)),
    }
    return render(request, "governance/sync/sync.html", context)


@changes_need(Right.EDIT_CATALOG)
@require_POST
def start(request: HttpRequest, name: str) -> HttpResponse:
    warehouse = get_object_or_404(Warehouse, name=name)
    assert isinstance(request.user, User)
    try:
        sync, new = syncs.request(warehouse, timezone.now(), author=request.user)
    except InputError as error:
        messages.error(request, error.message.say(gettext))
    else:
        if new:
            audit.record(
                request, audit.Verb.RAN, Message("Synced {name}", name=name), sync.get_absolute_url()
            )
        work.wake(tasks.run_sync, sync.pk)
    return redirect("governance:sync", name)


def progress(request: HttpRequest, name: str) -> HttpResponse:
    warehouse = get_object_or_404(Warehouse, name=name)
    if not (sync := warehouse.syncs.filter(finished_at=None).first()):
        return HttpResponse(headers={"HX-Refresh": "true"})
    return render(request, "governance/sync/progress.html", {"warehouse": warehouse, "sync": sync})


def table_sync(request: HttpRequest, name: str) -> HttpResponse:
    table = table_of(request, name)
    context: dict[str, Any] = {"table": table}
    if row := getattr(table, "stored", None):
        context |= {
            "stored": row,
            "dates_barred": any(map(partial(DataPolicy(request.user).barred, table), row.date_keys)),
            "drift": _drift(row),
            "follows": adopting.follows_warehouse(row) and not row.missing,
            "gaining": row.given_at and adopting.would_gain(Table.objects.filter(pk=table.pk)),
            "history": _history(table),
        }
    return render(request, "governance/sync/table.html", context)


@changes_need(Right.EDIT_CATALOG)
@require_POST
def accept(request: HttpRequest, name: str) -> HttpResponse:
    table = get_object_or_404(Table, name=name)
    try:
        reviewing.accept(table, timezone.now())
    except InputError as error:
        messages.error(request, error.message.say(gettext))
    else:
        what = Message("Took the warehouse's columns for {table}", table=name)
        audit.record(request, audit.Verb.CHANGED, what, table.get_absolute_url())
    return redirect(table)


def _audit_fields(setting: SyncSetting) -> Fields:
    every = SyncSetting.Every(setting.hours).label
    return {Message("Databases"): setting.databases, Message("Schedule"): every}


def _drift(row: Stored) -> list[dict[str, Any]]:
    return [{**each._asdict(), "message": each.message(row.table.name)} for each in reviewing.recorded(row)]


def _history(table: Table) -> list[dict[str, Any]]:
    """Newest first, each with what changed since the one before."""
    versions = [*table.schema_versions.all()[: VERSIONS_SHOWN + 1], SchemaVersion(columns=[])]
    history = []
    for version, earlier in pairwise(versions[: VERSIONS_SHOWN + 1]):
        before, after = ([Column(*column) for column in each.columns] for each in (earlier, version))
        changes = list(drift.compare(before, after)) if before and after else []
        columns = "\n".join(f"{each.name} {each.type} {each.comment}" for each in after)
        history.append({"at": version.seen_at, "columns": columns, "new": not before, "changes": changes})
    return history


def _unread(reasons: dict[str, str], policy: DataPolicy) -> dict[str, str]:
    """An error from listing a table's partitions or files may quote their values."""
    policy.load(reasons)
    return {
        name: redaction.explain(SqlError(reason), policy, [Ref(name)] if policy.in_catalog(name) else [])
        for name, reason in reasons.items()
    }
