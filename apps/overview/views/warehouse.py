"""The pages that rename and remove a warehouse."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils import timezone
from django.utils.translation import gettext as _

from apps.accounts import audit
from apps.accounts.permissions import Permission, needs
from apps.base.views.removals import if_gone
from apps.overview import warehouse_changes
from apps.warehouses.embedded import folder_of
from apps.warehouses.forms.warehouses import NameForm
from apps.warehouses.models import Warehouse
from lineage.messages import InputError, Message


@needs(Permission.ADMINISTER)
def rename(request: HttpRequest, name: str) -> HttpResponse:
    """The address has the old name, so a page that a colleague's rename has outdated saves nothing."""
    if request.method == "POST" and not Warehouse.objects.filter(name=name).exists():
        messages.info(request, _("There is no warehouse named {name}.").format(name=name))
        return redirect("warehouses:list")
    form = NameForm(request.POST or None, instance=get_object_or_404(Warehouse, name=name))
    if form.is_valid():
        new = form.cleaned_data["name"]
        try:
            if new != name:
                warehouse_changes.rename(name, new)
                what = Message("Renamed the warehouse {old} to {new}", old=name, new=new)
                audit.record(request, audit.Verb.CHANGED, what)
        except InputError as error:
            form.add_error("name", error.message.say(_))
        else:
            messages.success(request, _("Saved {name}.").format(name=new))
            return redirect("warehouses:list")
    return render(request, "overview/rename_warehouse.html", {"name": name, "form": form})


@needs(Permission.ADMINISTER)
@if_gone("warehouses:list")
def remove(request: HttpRequest, name: str) -> HttpResponse:
    warehouse = get_object_or_404(Warehouse, name=name)
    if request.method == "POST" and request.POST.get("name", "").strip() != name:
        messages.error(request, _("Nothing was removed. To confirm, type {name}.").format(name=name))
    elif request.method == "POST":
        try:
            warehouse_changes.remove(warehouse, timezone.now())
        except InputError:  # the page lists every obstacle
            messages.error(request, _("Nothing was removed."))
        else:
            audit.record(request, audit.Verb.CHANGED, Message("Removed the warehouse {name}", name=name))
            messages.success(request, _("Removed {name}. Its data is untouched.").format(name=name))
            return redirect("warehouses:list")
    context = {
        "warehouse": warehouse,
        "obstacles": warehouse_changes.obstacles(warehouse),
        "forgotten": warehouse_changes.forgotten(warehouse),
        "databases": warehouse_changes.databases_left(warehouse),
        "folder": warehouse.embedded and folder_of(warehouse),
    }
    return render(request, "overview/remove_warehouse.html", context)
