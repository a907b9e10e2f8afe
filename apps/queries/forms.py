"""The form of the Query page."""

from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from apps.queries.engines import databases_of, engines_of
from apps.warehouses.models import Warehouse


class QueryForm(forms.Form):
    """Only the SQL is required: the first engine and its largest database are the defaults."""

    sql = forms.CharField(label="SQL", strip=False, error_messages={"required": _("Write a query first.")})
    engine = forms.ChoiceField(label=_("Warehouse"), required=False)
    database = forms.CharField(label=_("Default database"), max_length=400, required=False)
    confirmed = forms.CharField(required=False)  # the tables whose full scan the user has confirmed

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        warehouses = list(Warehouse.objects.all())
        self.engines = {str(each): each for warehouse in warehouses for each in engines_of(warehouse)}
        self.databases = {warehouse.name: databases_of(warehouse) for warehouse in warehouses}
        choices = [(key, f"{each.warehouse} · {each.title}") for key, each in self.engines.items()]
        self.fields["engine"].choices = choices  # type: ignore[attr-defined]
        first = next(iter(self.engines.values()), None)
        self.chosen_engine = engine = self.engines.get(self["engine"].value(), first)
        known = self.databases[engine.warehouse.name] if engine else []
        given = self["database"].value()
        self.chosen_database = given if given and (self.is_bound or given in known) else next(iter(known), "")

    @property
    def has_several_databases(self) -> bool:
        return sum(map(len, self.databases.values())) > 1
