"""Admins give and take back the right to see data."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext
from django.views.decorators.http import require_POST

from apps.accounts import audit
from apps.accounts.rights import Right, needs
from apps.base.paging import page_of
from apps.sensitivity.grants import GrantForm
from apps.sensitivity.models import Grant
from lineage.messages import Message


@needs(Right.ADMINISTER)
def grants(request: HttpRequest) -> HttpResponse:
    form = GrantForm(request.POST or None, initial=request.GET.dict())
    if form.is_valid():
        grant = form.save()
        values = {"user": grant.user.username, "scope": grant.scope}
        what = (
            Message("Let {user} see the data of {scope}, sensitive values too", **values)
            if grant.sensitive
            else Message("Let {user} see the data of {scope}", **values)
        )
        return _done(request, what)
    context = {
        "form": form,
        "page": page_of(request, Grant.objects.select_related("user", "layer", "table__layer")),
    }
    return render(request, "sensitivity/grants.html", context)


@needs(Right.ADMINISTER)
@require_POST
def revoke(request: HttpRequest, pk: int) -> HttpResponse:
    grant = get_object_or_404(Grant, pk=pk)
    grant.delete()
    return _done(
        request,
        Message("Took back the grant of {scope} from {user}", scope=grant.scope, user=grant.user.username),
    )


def _done(request: HttpRequest, what: Message) -> HttpResponse:
    response = redirect("sensitivity:grants")
    audit.record(request, audit.Verb.CHANGED, what, response.url)
    messages.success(request, what.say(gettext))
    return response
