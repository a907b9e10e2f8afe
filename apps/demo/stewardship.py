"""What the shop's stewards have said about it: owners, descriptions, sensitive columns and deadlines."""

import datetime as dt
from pathlib import Path

import yaml
from django.conf import settings
from django.contrib.auth.hashers import make_password
from django.db.models import Q

from apps.accounts.models import User
from apps.accounts.permissions import Role
from apps.catalog.curation import curate
from apps.catalog.models import Column, Table
from apps.demo import stories
from apps.runs.models import Timing
from apps.sensitivity import decisions

NOTES = Path(__file__).with_name("stewardship.yaml")


def apply(now: dt.datetime) -> None:
    notes = yaml.safe_load(NOTES.read_bytes())
    tables = Table.objects.exclude(kind__in=Table.OUTSIDE)
    for area in notes["areas"]:
        named = tables.filter(name__regex=area["tables"])
        curate(named, owner=_team(area["owner"]), subject_area=area["name"])
    for name, description in notes["descriptions"].items():
        curate(tables.filter(name=name), description=description)
    for verdict, names in notes["columns"].items():
        pairs = [Q(table__name=name.rpartition(".")[0], name=name.rpartition(".")[2]) for name in names]
        decisions.decide(
            Column.objects.filter(Q(*pairs, _connector=Q.OR)), verdict, _team(notes["steward"]), now
        )
    late = tables.get(name=f"shop.ods_{stories.LATE}")
    Timing.objects.update_or_create(table=late, defaults={"deadline": 0, "judged_until": now})


def rules() -> bytes:
    """The rules as YAML. Their names are never translated later, so they get the shop's language now."""
    documents = list(yaml.safe_load_all(NOTES.with_name("rules.yaml").read_bytes()))
    if settings.LANGUAGE_CODE == "zh-hans":
        names = yaml.safe_load(NOTES.read_bytes())["chinese_rule_names"]
        for rule in (rule for document in documents for rule in document["rules"]):
            rule["name"] = names[rule["name"]]
    return yaml.safe_dump_all(documents).encode()


def _team(name: str) -> User:
    """Nobody can log in as a team."""
    defaults = {"roles": [Role.STEWARD], "password": make_password(None)}
    return User.objects.get_or_create(username=name, defaults=defaults)[0]
