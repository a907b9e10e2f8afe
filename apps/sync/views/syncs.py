"""The pages of a warehouse's sync: its settings, progress and drift."""

from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils import timezone
from django.utils.translation import gettext
from django.views.decorators.http import require_POST

from apps.accounts import audit
from apps.accounts.models import User
from apps.accounts.permissions import Permission, changes_need
from apps.base import work
from apps.base.changes import Fields, compare
from apps.base.forms import post_locks
from apps.base.pagination import page_of
from apps.sensitivity import redaction
from apps.sensitivity.policy import DataPolicy
from apps.sync import definitions, reviews, snapshots, syncs, tasks
from apps.sync.forms import SettingForm
from apps.sync.models import SyncedTable, SyncSetting
from apps.warehouses.models import Warehouse
from apps.warehouses.session import SqlError
from lineage.messages import InputError, Message
from lineage.sql.relation import Ref


def overview(request: HttpRequest) -> HttpResponse:
    warehouses = list(Warehouse.objects.all())
    if len(warehouses) == 1:
        return redirect("sync:sync", warehouses[0].name)
    return render(request, "sync/overview.html", {"warehouses": warehouses})


@changes_need(Permission.EDIT_CATALOG)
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
    drifting = SyncedTable.objects.filter(warehouse=warehouse).exclude(drift=[]).select_related("table")
    rows: list[dict[str, Any]] = [
        {
            "table": row.table,
            "drift": reviews.described(row.table, reviews.unaccepted(row)),
            "accepted": reviews.described(row.table, reviews.accepted(row)),
        }
        for row in drifting.defer("columns", "given", "table__ddl")
    ]
    rows.sort(key=_urgency)
    sync = warehouse.syncs.first()
    context = {
        "warehouse": warehouse,
        "form": form,
        "sync": sync,
        "unread": _unread(sync.unread_reasons() if sync else {}, DataPolicy.of(request)),
        "has_read": SyncedTable.objects.filter(warehouse=warehouse).exists(),
        "page": page_of(request, rows),
        "unaccepted": sum(bool(row["drift"]) for row in rows),
        "gaining": definitions.would_gain(snapshots.tables_of(warehouse)),
    }
    return render(request, "sync/sync.html", context)


@changes_need(Permission.EDIT_CATALOG)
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
    return redirect("sync:sync", name)


def progress(request: HttpRequest, name: str) -> HttpResponse:
    warehouse = get_object_or_404(Warehouse, name=name)
    return work.progress_response(request, warehouse.syncs.filter(finished_at=None).first())


def _urgency(row: dict[str, Any]) -> tuple[bool, bool, str]:
    return not row["drift"], not any(each["breaks"] for each in row["drift"]), row["table"].name


def _audit_fields(setting: SyncSetting) -> Fields:
    every = SyncSetting.Every(setting.hours).label
    return {Message("Databases"): setting.databases, Message("How often"): every}


def _unread(reasons: dict[str, str], policy: DataPolicy) -> dict[str, str]:
    """The errors, redacted: one from listing a table's partitions or files may quote their values."""
    policy.load(reasons)
    return {
        name: redaction.explain(SqlError(reason), policy, [Ref(name)] if policy.in_catalog(name) else [])
        for name, reason in reasons.items()
    }
