"""The sync card of a table's page, and accepting the warehouse's columns."""

from functools import partial
from itertools import pairwise
from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.template.loader import render_to_string
from django.utils import timezone
from django.utils.translation import gettext
from django.views.decorators.http import require_POST

from apps.accounts import audit
from apps.accounts.permissions import Permission, changes_need
from apps.catalog.models import Table
from apps.sensitivity.policy import DataPolicy
from apps.sync import definitions, drift, reviews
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
            "drift": reviews.described(row),
            "follows": definitions.follows_warehouse(row) and not row.missing,
            "gaining": row.given_at and definitions.would_gain(Table.objects.filter(pk=table.pk)),
            "history": _history(table),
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
