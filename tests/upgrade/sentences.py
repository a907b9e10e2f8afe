"""Prints, as a JSON list, the template of every sentence in the database, whichever column holds it."""

import contextlib
import json

import django
from django.db import connection


def templates(value):
    match value:
        case [str(template), dict(values)] | {"template": str(template), "values": values}:
            yield template
            yield from templates(values)
        case dict():
            yield from templates(list(value.values()))
        case list():
            for each in value:
                yield from templates(each)


django.setup()
found = set()
with connection.cursor() as cursor:
    for table in connection.introspection.table_names():
        cursor.execute(f"select * from {connection.ops.quote_name(table)}")
        for text in (cell for row in cursor.fetchall() for cell in row if isinstance(cell, str)):
            with contextlib.suppress(json.JSONDecodeError):
                found.update(templates(json.loads(text)))
print(json.dumps(sorted(found)))
