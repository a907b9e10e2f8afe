"""Admins give and take back the right to see data."""

from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_POST

from apps.accounts import audit
from apps.accounts.models import User
from apps.accounts.rights import Right, needs
from apps.base.paging import page_of
from apps.catalog.fields import ColumnField, TableField
from apps.catalog.models import Layer
from apps.catalog.names import find_table
from apps.catalog.sensitivity.models import Grant
from lineage.messages import Message


class GrantForm(forms.Form):
    user = forms.ModelChoiceField(
        User.objects.filter(is_active=True).order_by("username"), label=_("User"), to_field_name="username"
    )
    layer = forms.ModelChoiceField(
        Layer.objects.all(), label=_("A layer"), required=False, to_field_name="name"
    )
    table = TableField(find_table, label=_("Or a table"), required=False)
    column = ColumnField(_("Only its column"))
    everything = forms.BooleanField(label=_("Or every table"), required=False)
    sensitive = forms.BooleanField(label=_("Sensitive values too"), required=False)

    def clean_column(self) -> str:
        table, name = self.cleaned_data.get("table"), self.cleaned_data["column"]
        if name and not (table and table.columns.filter(name=name).exists()):
            raise forms.ValidationError(_("Name a table that has this column."))
        return name

    def clean(self) -> None:
        if (
            not self.errors
            and sum(bool(self.cleaned_data[key]) for key in ("layer", "table", "everything")) != 1
        ):
            raise forms.ValidationError(_("Choose one: a layer, a table or every table."))

    def save(self) -> Grant:
        scope: dict[str, Any] = {key: self.cleaned_data[key] for key in ("user", "layer", "table", "column")}
        Grant.objects.filter(**scope).delete()
        return Grant.objects.create(**scope, sensitive=self.cleaned_data["sensitive"])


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
    return render(request, "catalog/grants.html", context)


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
    response = redirect("catalog:grants")
    audit.record(request, audit.Verb.CHANGED, what, response.url)
    messages.success(request, what.say(gettext))
    return response
