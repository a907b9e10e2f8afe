"""Pages that act on the selected tables, or on all that match a search."""

from django.contrib import messages
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.http import content_disposition_header
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from apps.accounts import audit
from apps.accounts.rights import Right, needs
from apps.base.forms import post_locks
from apps.catalog import dictionary
from apps.catalog.bulk_forms import BulkForm
from apps.catalog.curating import subject_areas
from apps.catalog.models import Layer, Table
from apps.catalog.search import in_layer, narrow
from lineage.messages import InputError, Message

NAMES_SHOWN = 100


@needs(Right.EDIT_CATALOG)
@post_locks(Layer)
def edit_many(request: HttpRequest) -> HttpResponse:
    query = request.GET.copy()
    selected, everything = query.pop("table", []), query.pop("all", None)
    back = f"{reverse('catalog:tables')}?{query.urlencode()}"
    tables = _matching(request) if everything else Table.objects.filter(name__in=selected)
    form = BulkForm(request.POST or None, tables)
    if not form.total:
        messages.warning(request, _("Tick the tables to edit first."))
        return redirect(back)
    shown = list(tables.select_related("layer").defer("ddl")[:NAMES_SHOWN])
    if form.is_valid():
        audit.record_changes(request, Message("Edited several tables at once"), form.save())
        text = ngettext("Saved {count} table.", "Saved {count} tables.", form.total)
        messages.success(request, text.format(count=form.total))
        return redirect(back)
    context = {"form": form, "shown": shown, "more": form.total - len(shown), "back": back}
    return render(request, "catalog/edit_many.html", {**context, "areas": subject_areas()})


def export_dictionary(request: HttpRequest) -> HttpResponse:
    try:
        content = dictionary.workbook(_matching(request).filter(retired=False))
    except InputError as error:
        messages.error(request, error.message.say(_))
        return redirect("catalog:tables")
    headers = {"Content-Disposition": content_disposition_header(True, "data-dictionary.xlsx")}
    return HttpResponse(content, content_type=dictionary.CONTENT_TYPE, headers=headers)


def _matching(request: HttpRequest) -> QuerySet[Table]:
    return in_layer(narrow(Table.objects.all(), request.GET), request.GET.get("layer", ""))
