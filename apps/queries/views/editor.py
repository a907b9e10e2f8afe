"""The query page. With htmx only the part under the editor is drawn, so the editor keeps its undo history."""

from collections.abc import Callable
from typing import Any

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils import timezone
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from apps.accounts import audit
from apps.accounts.permissions import Permission, needs
from apps.base import work
from apps.base.pagination import page_of
from apps.base.spreadsheets import csv_response
from apps.base.template_tags import say
from apps.catalog.models import Table
from apps.checks import visibility
from apps.checks.models import Result
from apps.queries import completions, full_scans, lifecycle, results, starters, tasks
from apps.queries.engines import QueryEngine, find_engine, find_warehouse
from apps.queries.forms import QueryForm
from apps.queries.models import Query
from apps.sensitivity.policy import DataPolicy
from apps.warehouses.session import WarehouseError
from lineage.messages import InputError, Message
from quality.guard import Forbidden

RECENT = 5
ROWS_ON_A_PAGE = 100


@needs(Permission.VIEW)
@never_cache
def editor(request: HttpRequest) -> HttpResponse:
    if request.method != "POST":
        last = _own(request).first()
        return _draw(request, QueryForm(initial=_place_of(last) if last else {}))
    form = QueryForm(request.POST)
    if not form.is_valid():
        return _draw(request, form, problem=" ".join(str(each[0]) for each in form.errors.values()))
    try:
        engine = form.chosen_engine or find_engine(find_warehouse())
        query = lifecycle.prepare(request, engine, form.chosen_database, form.cleaned_data["sql"])
        if query.full_scans.keys() - set(form.cleaned_data["confirmed"].split()):
            warnings = full_scans.warnings(query.full_scans)
            return _draw(request, form, unconfirmed=query.full_scans, warnings=warnings)
        lifecycle.start(request, query, timezone.now())
    except (InputError, WarehouseError) as error:
        return _draw(request, form, problem=_reason(error))
    tasks.wake()
    if "HX-Request" not in request.headers:
        return redirect(query)
    response = _draw(request, form, **_outcome(request, query))
    response["HX-Push-Url"] = query.get_absolute_url()
    return response


@never_cache
def query(request: HttpRequest, pk: int) -> HttpResponse:
    query = get_object_or_404(_own(request), pk=pk)
    form = (
        None if "HX-Request" in request.headers else QueryForm(initial={**_place_of(query), "sql": query.sql})
    )
    return _draw(request, form, **_outcome(request, query))


@needs(Permission.VIEW)
@require_POST
def cancel(request: HttpRequest, pk: int) -> HttpResponse:
    query = get_object_or_404(_own(request), pk=pk)
    work.cancel(Query.objects.filter(pk=pk))
    return redirect(query)


@never_cache
def download(request: HttpRequest, pk: int) -> HttpResponse:
    query = get_object_or_404(_own(request), pk=pk)
    try:
        result = results.read(query, DataPolicy(request.user), timezone.now())
    except Forbidden:
        result = None
    if not result:
        return redirect(query)  # which says why
    what = Message(
        "Downloaded a query's result from {tables}. Rows: {number}",
        number=query.row_count,
        tables=lifecycle.table_names(query),
    )
    audit.record(request, audit.Verb.SAMPLED, what)
    name = f"query-{pk}-first-{query.row_count}-rows.csv" if query.cut_by else f"query-{pk}.csv"
    return csv_response(name, [query.columns, *result.spreadsheet_rows()])


@never_cache
def history(request: HttpRequest) -> HttpResponse:
    return render(request, "queries/history.html", {"page": page_of(request, _own(request))})


@never_cache
def of_table(request: HttpRequest, name: str) -> HttpResponse:
    table = get_object_or_404(Table, name=name)
    return _filled_in(request, table, lambda policy: starters.of_table(table, policy))


@never_cache
def of_result(request: HttpRequest, pk: int) -> HttpResponse:
    result = get_object_or_404(Result.objects.select_related("rule__table"), pk=pk)
    shown = visibility.result(result, DataPolicy.of(request))
    return _filled_in(
        request, result.rule.table, lambda policy: starters.of_result(result, policy), result=shown
    )


@never_cache
def names(request: HttpRequest) -> HttpResponse:
    """The columns of each `table`, or else the tables whose names hold `q`."""
    warehouse, _slash, dialect = request.GET.get("engine", "").partition("/")
    try:
        engine = find_engine(find_warehouse(warehouse), dialect)
    except InputError:
        return JsonResponse({"tables": [], "columns": {}})
    if tables := request.GET.getlist("table"):
        return JsonResponse({"columns": completions.columns(engine, tables, DataPolicy(request.user))})
    return JsonResponse(
        {"tables": completions.tables(engine, request.GET.get("database", ""), request.GET.get("q", ""))}
    )


def _own(request: Any) -> Any:
    return request.user.queries.select_related("warehouse").defer("result", "evidence")


def _place_of(query: Query) -> dict[str, str]:
    return {"engine": str(QueryEngine(query.warehouse, query.dialect)), "database": query.database}


def _filled_in(
    request: HttpRequest, table: Table, make: Callable[[DataPolicy], starters.Starter], **context: Any
) -> HttpResponse:
    try:
        starter = make(DataPolicy(request.user))
    except (InputError, WarehouseError) as error:
        return _draw(request, QueryForm(), problem=_reason(error), table=table, **context)
    initial = {"engine": str(starter.engine), "database": starter.database, "sql": starter.sql}
    return _draw(request, QueryForm(initial=initial), table=table, **context)


def _reason(error: InputError | WarehouseError) -> str:
    """A warehouse error is safe to show here, since listing columns or partitions reads no row."""
    if isinstance(error, InputError):
        return say(error.message)
    return _("The warehouse failed: {reason}").format(reason=error)


def _draw(request: HttpRequest, form: QueryForm | None, **context: Any) -> HttpResponse:
    context |= {"form": form, "recent": _own(request)[:RECENT]}
    template = "queries/outcome.html" if "HX-Request" in request.headers else "queries/query.html"
    return render(request, template, context)


def _outcome(request: HttpRequest, query: Query) -> dict[str, Any]:
    now, policy = timezone.now(), DataPolicy(request.user)
    context: dict[str, Any] = {
        "query": query,
        "no_worker": lifecycle.has_no_worker(query, now),
        "is_new": (now - query.created_at).total_seconds() < 3,  # many are over by then, so ask sooner
        "evidence": results.evidence(query, policy, now),
    }
    try:
        result = results.read(query, policy, now)
    except Forbidden as error:
        return context | {"withheld": error.message}
    if result:
        page = page_of(request, result.rows, ROWS_ON_A_PAGE)
        numeric = [place in result.numeric for place in range(len(query.columns))]
        cells = ((None if value is None else results.text(value) for value in row) for row in page)
        context |= {
            "page": page,
            "headings": list(zip(query.columns, numeric, strict=True)),
            "rows": list(
                enumerate((list(zip(row, numeric, strict=True)) for row in cells), page.start_index())
            ),
        }
    return context
