"""The page where admins give and revoke grants to see data."""

from collections.abc import Sequence

from django.contrib import messages
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext, ngettext
from django.views.decorators.http import require_POST

from apps.accounts import audit
from apps.accounts.permissions import Permission, needs
from apps.base.pagination import page_of
from apps.base.views.removals import if_gone
from apps.catalog.definitions import lock_catalog
from apps.catalog.models import Grant, Table
from apps.sensitivity.forms import GrantForm
from lineage.messages import Message

WAITING_SHOWN = 200


@needs(Permission.ADMINISTER)
def grants(request: HttpRequest) -> HttpResponse:
    form = GrantForm(request.POST or None, initial=request.GET.dict())
    if form.is_valid():
        if not (grant := form.save()):
            messages.info(request, gettext("They have this grant already."))
            return redirect("sensitivity:grants")
        values = {"user": grant.user.username, "scope": grant.scope}
        what = (
            Message("Let {user} see the data of {scope}, sensitive values too", **values)
            if grant.sensitive
            else Message("Let {user} see the data of {scope}", **values)
        )
        return _done(request, what)
    waiting = Table.objects.filter(awaits_admin=True, retired=False).select_related("layer", "warehouse")
    context = {
        "waiting": waiting.defer("ddl")[:WAITING_SHOWN],
        "form": form,
        "page": page_of(request, Grant.objects.select_related("user", "layer", "table__layer")),
    }
    return render(request, "sensitivity/grants.html", context)


@needs(Permission.ADMINISTER)
@require_POST
@if_gone("sensitivity:grants")
def revoke(request: HttpRequest, pk: int) -> HttpResponse:
    grant = get_object_or_404(Grant, pk=pk)
    grant.delete()
    return _done(
        request,
        Message("Took back the grant of {scope} from {user}", scope=grant.scope, user=grant.user.username),
    )


@needs(Permission.ADMINISTER)
@require_POST
def reach(request: HttpRequest) -> HttpResponse:
    tables = _let_reach(request.POST.getlist("table"))
    for table in tables:
        what = Message("Let the grants of {layer} reach {table}", layer=table.layer or "–", table=table)
        audit.record(request, audit.Verb.CHANGED, what, table.get_absolute_url())
    text = ngettext("Saved {count} table.", "Saved {count} tables.", len(tables))
    messages.success(request, text.format(count=len(tables)))
    return redirect("sensitivity:grants")


def _done(request: HttpRequest, what: Message) -> HttpResponse:
    response = redirect("sensitivity:grants")
    audit.record(request, audit.Verb.CHANGED, what, response.url)
    messages.success(request, what.say(gettext))
    return response


@transaction.atomic
def _let_reach(names: Sequence[str]) -> list[Table]:
    """Apply each layer's grants to those of these tables that are waiting for an admin's approval."""
    lock_catalog()
    waiting = Table.objects.filter(name__in=names, awaits_admin=True)
    tables = list(waiting.select_related("layer").defer("ddl"))
    waiting.update(awaits_admin=False)
    return tables
