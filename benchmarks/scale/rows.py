"""Inserts millions of rows, on which `bulk_create` would spend many minutes."""

import functools
from collections import defaultdict
from collections.abc import Callable
from typing import Any

from django.core.management.color import no_style
from django.db import connections, models

AS_THEY_ARE = (models.ForeignKey, models.IntegerField, models.CharField, models.BooleanField)


class Rows:
    """Keeps new rows until `save`. A field that a row leaves out has its model's default."""

    def __init__(self) -> None:
        self.connection = connections["default"]
        self.waiting: dict[tuple[type[models.Model], tuple[str, ...]], list[tuple]] = defaultdict(list)
        self.last_keys: dict[type[models.Model], int] = {}

    def add(self, model: type[models.Model], /, **values: Any) -> int:
        """Returns the row's key. Other rows are given by theirs."""
        if model not in self.last_keys:
            self.last_keys[model] = model._base_manager.aggregate(last=models.Max("pk"))["last"] or 0
        key = self.last_keys[model] = self.last_keys[model] + 1
        self.waiting[model, ("id", *values)].append((key, *values.values()))
        return key

    def save(self) -> None:
        with self.connection.cursor() as cursor:
            for (model, names), rows in self.waiting.items():
                given: list[Any] = [model._meta.get_field(name) for name in names]
                rest = [
                    field
                    for field in model._meta.concrete_fields
                    if field not in given and not field.generated
                ]
                columns = [self.prepared(*each) for each in zip(given, zip(*rows, strict=True), strict=True)]
                columns += [self.prepared(field, (field.get_default(),)) * len(rows) for field in rest]
                quoted = ", ".join(f'"{field.column}"' for field in given + rest)
                self.write(cursor, f'"{model._meta.db_table}" ({quoted})', columns)
            for sql in self.connection.ops.sequence_reset_sql(no_style(), list(self.last_keys)):
                cursor.execute(sql)
        self.waiting.clear()

    def prepared(self, field: models.Field, values: tuple) -> tuple:
        """Each object is prepared once, however many rows share it."""
        if isinstance(field, AS_THEY_ARE) or type(field) is models.TextField:
            return values
        prepare: Callable = functools.partial(field.get_db_prep_save, connection=self.connection)
        ready = {key: prepare(value) for key, value in {id(value): value for value in values}.items()}
        return tuple(ready[id(value)] for value in values)

    def write(self, cursor: Any, target: str, columns: list[tuple]) -> None:
        rows = zip(*columns, strict=True)
        if self.connection.vendor == "sqlite":
            cursor.executemany(f"insert into {target} values ({', '.join(['%s'] * len(columns))})", rows)
            return
        with cursor.copy(f"copy {target} from stdin") as copy:
            for row in rows:
                copy.write_row(row)
