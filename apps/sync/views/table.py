"""The sync card of a table's page, and taking the warehouse's columns or accepting its drift."""

from functools import partial
from itertools import pairwise
from typing import Any, cast

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.template.loader import render_to_string
from django.utils import timezone
from django.utils.translation import gettext
from django.views.decorators.http import require_POST

from apps.accounts import audit
from apps.accounts.models import User
from apps.accounts.permissions import Permission, changes_need
from apps.catalog.models import Table
from apps.sensitivity.policy import DataPolicy
from apps.sync import acceptances, corrections, definitions, drift, reviews
from apps.sync.models import SchemaVersion
from lineage.messages import InputError, Message
from lineage.model import Column

VERSIONS_SHOWN = 20


def table_sync(request: HttpRequest, name: str) -> HttpResponse:
    return HttpResponse(sync_card(request, get_object_or_404(Table, name=name)))


def sync_card(request: HttpRequest, table: Table) -> str:
    """What sync last read of a table, for its page."""
    context: dict[str, Any] = {"table": table}
    if row := getattr(table, "synced", None):
        context |= {
            "stored": row,
            "dates_barred": any(map(partial(DataPolicy(request.user).barred, table), row.date_keys)),
            "drift": reviews.described(table, reviews.unaccepted(row)),
            "accepted": reviews.described(table, reviews.accepted(row)),
            "follows": definitions.follows_warehouse(row) and not row.missing,
            "gaining": row.given_at and definitions.would_gain(Table.objects.filter(pk=table.pk)),
            "history": _history(table),
        }
        if context["drift"]:
            context |= {
                "column_list": corrections.column_list(row),
                "places": corrections.places_of_use(row),
                "misplaced": reviews.misplaced(row),
                "digest": acceptances.digest(row),
            }
    return render_to_string("sync/table.html", context, request)


@changes_need(Permission.EDIT_CATALOG)
@require_POST
def accept(request: HttpRequest, name: str) -> HttpResponse:
    table = get_object_or_404(Table, name=name)
    try:
        reviews.accept(table, timezone.now())
    except InputError as error:
        messages.error(request, error.message.say(gettext))
    else:
        what = Message("Took the warehouse's columns for {table}", table=name)
        audit.record(request, audit.Verb.CHANGED, what, table.get_absolute_url())
    return redirect(table)


@changes_need(Permission.EDIT_CATALOG)
@require_POST
def accept_drift(request: HttpRequest, name: str) -> HttpResponse:
    table, now = get_object_or_404(Table, name=name), timezone.now()
    card = f"{table.get_absolute_url()}#stored"
    if "undo" in request.POST:
        if acceptances.withdraw(table, now):
            what = Message("Undid the acceptance of the drift of {table}", table=name)
            audit.record(request, audit.Verb.CHANGED, what, card)
        return redirect(card)
    try:
        new = acceptances.accept(table, request.POST.get("shown", ""), cast(User, request.user), now)
    except InputError as error:
        messages.error(request, error.message.say(gettext))
        return redirect(table)
    what = Message("Accepted the drift of {table}", table=name)
    audit.record_changes(request, what, [each.message(name) for each in new], card)
    return redirect(card)


def _history(table: Table) -> list[dict[str, Any]]:
    """The table's schema versions, newest first, each with what changed since the one before."""
    versions = [*table.schema_versions.all()[: VERSIONS_SHOWN + 1], SchemaVersion(columns=[])]
    history = []
    for version, earlier in pairwise(versions[: VERSIONS_SHOWN + 1]):
        before, after = ([Column(*column) for column in each.columns] for each in (earlier, version))
        changes = list(drift.compare(before, after)) if before and after else []
        columns = "\n".join(f"{each.name} {each.type} {each.comment}" for each in after)
        history.append({"at": version.seen_at, "columns": columns, "new": not before, "changes": changes})
    return history
