"""Reading and writing many rows in few queries.

`insert`, `update`, `replace` and `save_by_name` write plain tuples in one statement. `bulk_create` spends
longer on each row than the database does, all of it under SQLite's write lock.
"""

import json
from collections.abc import Collection, Iterable, Iterator, Sequence
from operator import attrgetter
from typing import Any, TypeVar

from django.core.exceptions import EmptyResultSet
from django.db import connection, connections, models
from django.db.models.expressions import RawSQL

T = TypeVar("T")


def among(keys: Iterable[int]) -> RawSQL:
    """A value for `__in` that takes any number of keys. They are sent as one parameter, which is fast."""
    listed = ",".join(f"{key:d}" for key in keys)
    if connection.vendor == "sqlite":
        return RawSQL("select value from json_each(%s)", [f"[{listed}]"])
    return RawSQL("select unnest(%s::bigint[])", [f"{{{listed}}}"])


def select(sql: str, parameters: Sequence[Any], width: int) -> list[tuple[Any, ...]]:
    """The rows of a query whose `width` columns hold only whole numbers, text and NULL. They have no order.

    SQLite sends them as one JSON value. Its driver lets other threads run after each row, so thousands of
    rows would wait for thousands of turns while other pages are drawn.
    """
    with connection.cursor() as cursor:
        if connection.vendor != "sqlite":
            cursor.execute(sql, parameters)
            return cursor.fetchall()
        names = ", ".join(f"c{n}" for n in range(width))
        packed = f"with found ({names}) as ({sql}) select json_group_array(json_array({names})) from found"
        cursor.execute(packed, parameters)
        return list(map(tuple, json.loads(cursor.fetchone()[0])))


def values(rows: models.QuerySet, *fields: Any) -> list[tuple[Any, ...]]:
    """`values_list` by way of `select`, for thousands of rows."""
    try:
        return select(*rows.order_by().values_list(*fields).query.sql_with_params(), len(fields))
    except EmptyResultSet:
        return []


def batches(items: Iterable[T], size: int = 5000) -> Iterator[list[T]]:
    """The items in lists. The default size is within SQLite's limit on a query's parameters."""
    listed = list(items)
    return (listed[start : start + size] for start in range(0, len(listed), size))


def save_all(rows: Sequence[models.Model], fields: Sequence[str]) -> None:
    """Insert the new rows, and write only `fields` of the others. Far quicker than `bulk_update`."""
    if rows:
        type(rows[0])._base_manager.bulk_create(
            rows, batch_size=1000, update_conflicts=True, unique_fields=["pk"], update_fields=fields
        )


def unreferenced(rows: models.QuerySet, ignoring: Collection[type[models.Model]]) -> models.QuerySet:
    """The rows that nothing points at, in whichever app, apart from the models to ignore."""
    for relation in rows.model._meta.get_fields(include_hidden=True):
        if not isinstance(relation, models.ManyToOneRel) or relation.related_model in ignoring:
            continue
        pointing = relation.field.model._base_manager.filter(**{relation.field.name: models.OuterRef("pk")})
        rows = rows.exclude(models.Exists(pointing))
    return rows


Values = tuple[Any, ...]
_NEED_NO_PREPARING = (models.ForeignKey, models.IntegerField, models.CharField, models.BooleanField)


def insert(model: type[models.Model], names: Sequence[str], rows: Iterable[Values]) -> None:
    """The fields that are not named get their defaults."""
    given = _fields(model, names)
    rest = [field for field in model._meta.concrete_fields if field not in given and not field.primary_key]
    defaults = tuple(field.get_default() for field in rest)
    fields = [*given, *rest]
    columns, places = ", ".join(f'"{field.column}"' for field in fields), ", ".join("%s" for _ in fields)
    sql = f'INSERT INTO "{model._meta.db_table}" ({columns}) VALUES ({places})'
    _execute(sql, fields, [(*row, *defaults) for row in rows])


def update(model: type[models.Model], names: Sequence[str], rows: Iterable[Values]) -> None:
    """Each row has the values of the named fields, and then its key."""
    *fields, key = _fields(model, [*names, model._meta.pk.name])
    columns = ", ".join(f'"{field.column}" = %s' for field in fields)
    _execute(f'UPDATE "{model._meta.db_table}" SET {columns} WHERE "{key.column}" = %s', fields, list(rows))


def replace(stored: models.QuerySet, names: Sequence[str], rows: Iterable[Values]) -> None:
    """Make `stored` hold just these rows, each once. Those that it already has are not written."""
    wanted, stale = dict.fromkeys(rows, True), []
    for row in stored.order_by().values_list(*names, "pk"):
        if not wanted.pop(row[:-1], False):
            stale.append(row[-1])
    if stale:
        stored.model._base_manager.filter(pk__in=among(stale)).delete()
    insert(stored.model, names, wanted)


def save_by_name(stored: models.QuerySet, objects: Sequence[Any], names: Sequence[str]) -> None:
    """Write the named fields of each object. A new one gets its key, which its name finds in `stored`."""
    model = stored.model
    values_of = attrgetter(*(field.attname for field in _fields(model, names)))
    update(model, names, ((*values_of(each), each.pk) for each in objects if each.pk))
    if new := [each for each in objects if not each.pk]:
        every = [field.attname for field in model._meta.concrete_fields if not field.primary_key]
        insert(model, every, map(attrgetter(*every), new))
        keys = dict(stored.order_by().values_list("name", "pk"))
        for each in new:
            each.pk, each._state.adding = keys[each.name], False


def _fields(model: type[models.Model], names: Sequence[str]) -> list[Any]:
    return [model._meta.get_field(name) for name in names]


def _execute(sql: str, fields: Sequence[models.Field], rows: list[Values]) -> None:
    if not rows:
        return
    database = connections[connection.alias]  # `connection` would look it up again for each value
    columns: list[Iterable] = list(zip(*rows, strict=True))
    for n, field in enumerate(fields):
        if not isinstance(field, _NEED_NO_PREPARING) and type(field) is not models.TextField:
            columns[n] = [field.get_db_prep_save(value, database) for value in columns[n]]
    with database.cursor() as cursor:
        cursor.executemany(sql, list(zip(*columns, strict=True)))
