"""Every app has the same parts in the same places."""

from importlib import import_module
from pathlib import Path

from celery import Task
from django.db.models import Model
from django.forms import BaseForm, BaseFormSet
from django.urls import get_resolver
from rest_framework.serializers import BaseSerializer

import apps
from tests.accounts.test_who_may import addresses

ROOT = Path(apps.__file__).parent
MODULES = [
    ".".join(file.relative_to(ROOT.parent).with_suffix("").parts).removesuffix(".__init__")
    for file in ROOT.rglob("*.py")
    if "migrations" not in file.parts
]
PARTS = {
    Model: {"models"},
    BaseForm: {"forms"},
    BaseFormSet: {"forms"},
    BaseSerializer: {"api", "forms"},  # in `forms` if a page validates its input with it too
}
ANYWHERE = {"apps.base.work"}  # the abstract model of background work is beside its life cycle


def part_of(module):
    """`views`, for `apps.runs.views.day`."""
    return module.split(".")[2] if module.count(".") > 1 else ""


def parts_for(name, value, module):
    """The parts of an app that may define this. It is empty if any may."""
    if name == "urlpatterns":
        return {"urls", "api"}
    if isinstance(value, Task) and value.name.rpartition(".")[0] == module:
        return {"tasks"}
    if isinstance(value, type) and value.__module__ == module:
        return next((parts for kind, parts in PARTS.items() if issubclass(value, kind)), set())
    return set()


def test_every_app_has_the_common_layout():
    misplaced = [str(file.relative_to(ROOT)) for file in ROOT.rglob("views.py")]
    for module in set(MODULES) - ANYWHERE:
        for name, value in vars(import_module(module)).items():
            if (parts := parts_for(name, value, module)) and part_of(module) not in parts:
                misplaced.append(f"{module}.{name}")
    for address, view in addresses(get_resolver().url_patterns):
        if view.__module__ in MODULES and part_of(view.__module__) not in ("views", "api"):
            misplaced.append(f"{address} in {view.__module__}")
    assert sorted(misplaced) == []
