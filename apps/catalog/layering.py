"""A steward's corrections to the layers and their patterns."""

from typing import Any

from django import forms
from django.db import transaction
from django.utils.translation import gettext_lazy as _

from apps.base.bulk import save_all
from apps.base.forms import ModelEditForm
from apps.base.formsets import EditFormSet, RowForm
from apps.catalog.defining import lock_catalog, sort_into_layers
from apps.catalog.fields import code_box
from apps.catalog.models import Layer, Table
from apps.catalog.search import NO_LAYER, OUTSIDE
from apps.catalog.shaping import reshape

MAX_LAYERS = 30


class LayerForm(RowForm, ModelEditForm):
    patterns = forms.CharField(label=_("Patterns"), max_length=2000, required=False, widget=code_box(2))

    class Meta:
        model = Layer
        fields = ["name", "position", "patterns", "retention_days"]

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["position"].required = False
        self.fields["retention_days"].widget.attrs["placeholder"] = _("For ever")

    def clean_name(self) -> str:
        name = self.cleaned_data["name"].upper()
        if name.lower() in (NO_LAYER, OUTSIDE):
            raise forms.ValidationError(_("Give the layer another name."))
        return name

    def clean_position(self) -> int | None:
        position = self.cleaned_data["position"]
        return MAX_LAYERS if position is None and self.has_changed() else position

    def clean_patterns(self) -> str:
        return " ".join(
            self.cleaned_data["patterns"].lower().replace(",", " ").replace("\uff0c", " ").split()
        )


class BaseLayerForms(EditFormSet, forms.BaseModelFormSet):
    key = "id"


LayerForms = forms.modelformset_factory(
    Layer,
    LayerForm,
    formset=BaseLayerForms,
    can_delete=True,
    can_delete_extra=False,
    max_num=MAX_LAYERS,
    validate_max=True,
)


@transaction.atomic
def save(layers: "forms.BaseModelFormSet[Layer, LayerForm]") -> list[tuple[Table, Layer | None]]:
    """Save the layers and sort the tables again. Returns those that moved, each with the layer it left."""
    lock_catalog()
    tables = list(Table.objects.select_related("layer"))
    before = [table.layer for table in tables]
    layers.save()
    kept = set(Layer.objects.values_list("pk", flat=True))
    for table in tables:
        table.layer_chosen = table.layer_chosen and table.layer_id in kept
    sort_into_layers(tables)
    moved = [(table, old) for table, old in zip(tables, before, strict=True) if table.layer != old]
    save_all([table for table, _ in moved], ["layer", "layer_chosen"])
    reshape(Table.objects.all())
    return moved
