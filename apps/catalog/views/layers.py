"""The page of the layers and their patterns."""

from typing import cast

from django.contrib import messages
from django.db.models import Count
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.translation import ngettext

from apps.accounts import audit
from apps.accounts.models import User
from apps.accounts.permissions import Permission, needs
from apps.base.forms import post_locks
from apps.catalog.audit_fields import compare_layers, layer_fields, layer_moves
from apps.catalog.definitions import all_layers
from apps.catalog.forms.layers import LayerForms
from apps.catalog.layers import GrantsWouldGo, SavedLayers, save_layers
from apps.catalog.models import Layer, Table
from lineage.messages import InputError, Message

MOVES_SHOWN = 200


@needs(Permission.EDIT_CATALOG)
@post_locks(Layer)
def layers(request: HttpRequest) -> HttpResponse:
    all_layers()
    forms = LayerForms(request.POST or None)
    context: dict[str, object] = {}
    if forms.is_valid():
        before = layer_fields()
        try:
            saved = save_layers(forms, cast(User, request.user), request.POST.getlist("revoke"))
        except InputError as error:
            context["refusal"] = error.message
        except GrantsWouldGo as error:
            context["grants"] = error.grants
        else:
            _layers_saved(request, saved, compare_layers(before, layer_fields()))
            context["moved"] = saved.moved[:MOVES_SHOWN]
            forms = LayerForms()
    unsorted = Table.objects.filter(layer=None).exclude(kind__in=Table.OUTSIDE)
    context |= {
        "forms": forms,
        "layers": Layer.objects.annotate(count=Count("tables")).order_by("position"),
        "without_layer": unsorted.count(),
    }
    return render(request, "catalog/layers.html", context)


def _layers_saved(request: HttpRequest, saved: SavedLayers, changes: list[Message]) -> None:
    audit.record_changes(request, Message("Changed the layers"), changes + layer_moves(saved.moved))
    text = ngettext("Saved. {count} table moved.", "Saved. {count} tables moved.", len(saved.moved))
    messages.success(request, text.format(count=len(saved.moved)))
    for grant in saved.revoked:
        what = Message(
            "Took back the grant of {scope} from {user}", scope=grant.layer, user=grant.user.username
        )
        audit.record(request, audit.Verb.CHANGED, what)
