"""The form of the layers and their patterns."""

from django import forms
from django.utils.translation import gettext_lazy as _

from apps.base.forms import EditFormSet, ModelEditForm, RowForm
from apps.catalog.forms.fields import code_box
from apps.catalog.models import Layer
from apps.catalog.search import NO_LAYER, OUTSIDE

MAX_LAYERS = 30
MAX_NUMBER = 32_767  # what a small integer holds on PostgreSQL. SQLite would take any


class LayerForm(RowForm, ModelEditForm):
    patterns = forms.CharField(label=_("Patterns"), max_length=2000, required=False, widget=code_box(2))
    position = forms.IntegerField(label=_("Position"), min_value=0, max_value=MAX_NUMBER, required=False)
    retention_days = forms.IntegerField(
        label=_("Days kept"),
        min_value=0,
        max_value=MAX_NUMBER,
        required=False,
        widget=forms.NumberInput({"placeholder": _("For ever")}),
    )

    class Meta:
        model = Layer
        fields = ["name", "position", "patterns", "retention_days"]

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
