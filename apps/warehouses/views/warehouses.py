"""The pages that list, add, edit and test warehouses."""

from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_POST

from apps.accounts import audit
from apps.accounts.permissions import Permission, needs
from apps.base.changes import compare
from apps.base.forms import post_locks
from apps.warehouses.address import EMBEDDED
from apps.warehouses.audit_fields import address_fields
from apps.warehouses.connections import problem_with
from apps.warehouses.forms.trino import TrinoForm
from apps.warehouses.forms.warehouses import AddressForm, NameForm
from apps.warehouses.models import URL_FIELDS, Warehouse
from apps.warehouses.trino.address import TRINO
from lineage.messages import Message


def warehouses(request: HttpRequest) -> HttpResponse:
    return render(request, "warehouses/list.html", {"warehouses": Warehouse.objects.all()})


@needs(Permission.ADMINISTER)
@sensitive_post_parameters("password", "jdbc", "host")
def add(request: HttpRequest) -> HttpResponse:
    naming, form = NameForm(request.POST or None), AddressForm(request.POST or None)
    if "test" in request.POST:
        return _test(request, form)
    if naming.is_valid() and form.is_valid():
        naming.instance.set_url(form.client, form.cleaned_data["url"])
        messages.success(request, _("Added {name}.").format(name=naming.save().name))
        what = Message("Added the warehouse {name}", name=naming.instance)
        audit.record(request, audit.Verb.CHANGED, what)
        return redirect("warehouses:list")
    return render(request, "warehouses/address.html", {"naming": naming, "form": form})


@needs(Permission.ADMINISTER)
@sensitive_post_parameters("password", "jdbc", "host")
def edit(request: HttpRequest, name: str, client: str) -> HttpResponse:
    warehouse = get_object_or_404(Warehouse, name=name)
    if client not in URL_FIELDS or warehouse.embedded:
        raise Http404
    if "test" in request.POST:
        return _test(request, _form(request, client, warehouse.url_for(client)))
    return _edit(request, name=name, client=client)


@post_locks(Warehouse, "name")
def _edit(request: HttpRequest, name: str, client: str) -> HttpResponse:
    warehouse = get_object_or_404(Warehouse, name=name)
    saved = warehouse.url_for(client)
    form = _form(request, client, saved)
    removable = bool(saved and warehouse.urls.keys() - {client})  # jobs need an address
    removing = removable and "remove" in request.POST
    if removing or form.is_valid():
        url = "" if removing else form.cleaned_data["url"]
        warehouse.set_url(client, url)
        warehouse.save(update_fields=[URL_FIELDS[client]])
        what = Message("Changed the {client} address of the warehouse {name}", client=client, name=name)
        audit.record_changes(request, what, compare(address_fields(saved), address_fields(url)))
        messages.success(request, _("Saved {name}.").format(name=name))
        return redirect("warehouses:list")
    context = {"warehouse": warehouse, "form": form, "removable": removable}
    return render(request, "warehouses/address.html", context)


@needs(Permission.RUN)
@require_POST
def check(request: HttpRequest, name: str, client: str) -> HttpResponse:
    problem = problem_with(get_object_or_404(Warehouse, name=name), client)
    return render(request, "warehouses/check.html", {"problem": problem})


def _form(request: HttpRequest, client: str, saved: str) -> AddressForm | TrinoForm:
    data = request.POST or None
    return TrinoForm(data, saved) if client == TRINO else AddressForm(data, client, saved)


def _test(request: HttpRequest, form: AddressForm | TrinoForm) -> HttpResponse:
    """Try what is in the form, and save nothing."""
    problem: object = None
    if not form.is_valid():
        problem = " ".join(str(error) for errors in form.errors.values() for error in errors)
    elif form.cleaned_data["url"] != EMBEDDED:
        trial = Warehouse()
        trial.set_url(form.client, form.cleaned_data["url"])
        problem = problem_with(trial, form.client)
    return render(request, "warehouses/check.html", {"problem": problem})
