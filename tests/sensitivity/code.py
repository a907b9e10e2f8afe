"""Imports SQL, and says which columns are then tagged."""

from django.utils import timezone

from apps.accounts.models import User
from apps.catalog.models import Column
from apps.etl.imports.code import Code
from apps.etl.imports.storage import store
from apps.sensitivity import decisions, tags
from lineage.files import Files

DDL = "create table u (id int, phone string); create table t (a string, b string);\n"


def put(sql, name="etl", suffix="sql"):
    """Nothing looks at the tags."""
    store(Code(name, Files.of({f"{name}.{suffix}": sql})).read(name).repository, name)


def load(sql, name="etl", suffix="sql"):
    put(sql, name, suffix)
    return tagged()


def tagged():
    return {f"{tag.table.partition('.')[2]}.{tag.column}" for tag in tags.refresh_and_read()}


def steward():
    return User.objects.get_or_create(username="decider", roles=["steward"])[0]


def decide(table, column, verdict):
    columns = [Column.objects.get(table__name=f"default.{table}", name=column)]
    decisions.decide(columns, verdict, steward(), timezone.now())
