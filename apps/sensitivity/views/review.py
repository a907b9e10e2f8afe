"""The page where stewards review sensitive columns, and a table's tags with their reasons."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

from django.contrib import messages
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.template.loader import render_to_string
from django.utils import timezone
from django.utils.translation import gettext_lazy as _
from django.utils.translation import ngettext

from apps.accounts import audit
from apps.accounts.models import User
from apps.accounts.permissions import Permission, changes_need
from apps.base.changes import compare
from apps.base.pagination import page_of
from apps.base.template_tags import say
from apps.catalog.models import Column, Table
from apps.catalog.search import says, with_column
from apps.etl.graph.former_edges import carrying
from apps.etl.models import Edge, FormerEdge
from apps.sensitivity import decisions, tags
from apps.sensitivity.flows import last_number
from apps.sensitivity.forms import DecisionForm
from apps.sensitivity.models import VERDICTS, Decision, SensitivityTag
from lineage.messages import InputError, Message
from lineage.sensitivity.flows import Flow
from lineage.sensitivity.tags import Reason, Verdict
from lineage.sql.relation import Ref

LISTS = {
    "review": _("To review"),
    "sensitive": _("Sensitive"),
    "cleared": _("Dismissed or masked"),
    "all": _("All columns"),
}


@dataclass(frozen=True)
class ReviewRow:
    column: Column
    tag: SensitivityTag | None
    decision: Decision | None
    expressions: Sequence[str] = ()  # the SQL that computes the column, which a steward approves
    earlier: Sequence[Flow] = ()  # flows that have left the code, though their rows may remain


@changes_need(Permission.EDIT_CATALOG)
def review(request: HttpRequest) -> HttpResponse:
    if request.method == "POST":
        _decide(request)
        return redirect(request.get_full_path())
    text, name = (request.GET.get(key, "").strip() for key in ("q", "table"))
    columns = Column.objects.filter(table__retired=False, **{"table__name": name} if name else {})
    if text:
        word = text.lower()
        named = Q(table__in=Table.objects.filter(name__contains=word))
        columns = columns.filter(named | (Q(table__in=with_column(word)) & says(word)))
    seen, lists = decisions.Seen(timezone.now(), last_number(Edge)), _lists(columns)
    chosen = show if (show := request.GET.get("show", "")) in LISTS else "review"
    page = page_of(request, lists[chosen], 100)
    context = {
        "lists": [(key, label, lists[key].count()) for key, label in LISTS.items()],
        **{"chosen": chosen, "text": text, "name": name, "page": page, "seen": seen},
        "rows": _with_earlier(_with_expressions(_rows(list(page)))),
    }
    return render(request, "sensitivity/review.html", context)


def of_table(request: HttpRequest, name: str) -> HttpResponse:
    return HttpResponse(tags_card(request, get_object_or_404(Table, name=name)))


def tags_card(request: HttpRequest, table: Table) -> str:
    """A table's sensitive columns, for its page."""
    tagged = tags.refresh_and_read().filter(table=table.name).values("column")
    decided = Decision.objects.filter(table=table).values("column")
    rows = _rows(list(table.columns.filter(Q(name__in=tagged) | Q(name__in=decided))))
    return render_to_string("sensitivity/table_tags.html", {"table": table, "rows": rows}, request)


def _lists(columns: QuerySet[Column]) -> dict[str, QuerySet[Column]]:
    columns = columns.prefetch_related("table__layer").order_by("table__name", "position")
    tagged = tags.refresh_and_read().values("key")
    cleared = Decision.objects.exclude(verdict=Verdict.SENSITIVE)
    own = cleared.filter(table=OuterRef("table"), column=OuterRef("name"))
    guessed = tagged.exclude(reason__in=[Reason.CONFIRMED, Reason.DERIVED])
    return {
        "review": columns.filter(Q(pk__in=guessed) | Exists(own.filter(lapse__isnull=False)), pk__in=tagged),
        "sensitive": columns.filter(pk__in=tagged),
        "cleared": columns.filter(Exists(own), table__in=cleared.values("table")),
        "all": columns,
    }


def _rows(columns: list[Column]) -> list[ReviewRow]:
    if not (names := {column.table.name for column in columns}):
        return []
    tagged = {(tag.table, tag.column): tag for tag in tags.refresh_and_read().filter(table__in=names)}
    stored = Decision.objects.filter(table__name__in=names).select_related("user")
    decided = {(decision.table_id, decision.column): decision for decision in stored}
    return [
        ReviewRow(each, tagged.get((each.table.name, each.name)), decided.get((each.table_id, each.name)))
        for each in columns
    ]


def _with_expressions(rows: list[ReviewRow]) -> list[ReviewRow]:
    explained = [row.column for row in rows if row.tag and row.tag.reason != Reason.RETAINED]
    edges = carrying(Edge.objects.filter(target_column__in=explained))
    found: dict[int, dict[str, None]] = defaultdict(dict)
    for column, text in (
        edges.exclude(expression="").order_by("pk").values_list("target_column", "expression")
    ):
        found[column][text] = None
    return [replace(row, expressions=list(found[row.column.pk])) for row in rows]


def _with_earlier(rows: list[ReviewRow]) -> list[ReviewRow]:
    refs = {row.column: Ref(row.tag.table, row.tag.column) for row in rows if row.tag}
    if not refs or not FormerEdge.objects.exists():
        return rows
    tagged = {Ref(*each) for each in tags.refresh_and_read().values_list("table", "column")}
    found = decisions.earlier_loads(refs.values(), tagged)
    return [replace(row, earlier=found[refs[row.column]]) if row.tag else row for row in rows]


def _decide(request: HttpRequest) -> None:
    form = DecisionForm(request.POST)
    if not form.is_valid():
        messages.error(request, _("Tick some columns first."))
        return
    assert isinstance(request.user, User)
    columns, verdict = list(form.cleaned_data["columns"]), form.cleaned_data["verdict"]
    stored = verdict if verdict in VERDICTS else ""
    try:
        earlier = decisions.decide(columns, stored, request.user, timezone.now(), form.seen)
    except InputError as error:
        messages.error(request, say(error.message))
        return
    before = {Message("Column {name}", name=column): VERDICTS.get(old) for column, old in earlier.items()}
    changes = compare(before, dict.fromkeys(before, VERDICTS.get(stored)))
    changed = ", ".join(str(column) for column, old in earlier.items() if old != stored)
    audit.record_changes(request, _audit_message(verdict, changed), changes, request.path)
    done = ngettext("Saved {count} column.", "Saved {count} columns.", len(columns))
    messages.success(request, done.format(count=len(columns)))
    if verdict == Verdict.DISMISSED and (kept := [str(row.column) for row in _rows(columns) if row.tag]):
        note = _(
            "Still sensitive, being derived from a sensitive column: {columns}. Only masking stops that."
        )
        messages.warning(request, note.format(columns=", ".join(kept)))


def _audit_message(verdict: str, columns: str) -> Message:
    match verdict:
        case Verdict.SENSITIVE:
            return Message("Confirmed as sensitive: {columns}", columns=columns)
        case Verdict.DISMISSED:
            return Message("Dismissed as not sensitive: {columns}", columns=columns)
        case Verdict.MASKED:
            return Message("Marked as masked: {columns}", columns=columns)
    return Message("Took back the decision on {columns}", columns=columns)
