"""Tables that a person defines, by form or by pasting DDL. Nothing here reaches a warehouse."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from django.db import transaction

from apps.base.bulk import unreferenced
from apps.catalog.definitions import define, lock_catalog
from apps.catalog.models import Column, Table
from apps.catalog.names import find_table
from lineage import model, periods
from lineage.files import passwords
from lineage.jobs.steps import USE
from lineage.messages import InputError, Message
from lineage.sql import ddl
from lineage.sql.other_databases import hive_statements
from lineage.sql.parse import SqlParseError
from lineage.sql.source import Source
from lineage.sql.split import split

NAME = re.compile(r"\w{1,128}\.\w{1,256}")
_PREAMBLE = re.compile(r"(?:drop\s+table|create\s+(?:database|schema)|set)\s", re.I)


class PastedError(InputError):
    """A fault at a line of pasted DDL."""

    def __init__(self, message: Message, line: int) -> None:
        super().__init__(message)
        self.line = line


@transaction.atomic
def register(spec: model.Table, by_admin: bool = False) -> Table:
    """Give a table, new or not, this definition."""
    lock_catalog()  # otherwise this could undo an import's move of the table to another warehouse
    table = Table.objects.filter(name=spec.name).first() or Table(name=spec.name)
    _check_columns(table, spec)
    # The date format that an import learnt from the jobs is more reliable than the keys' names.
    keys = {column.name for column in spec.columns if column.is_partition}
    still_true = table.date_keys and keys >= table.date_keys.keys()
    table.registered = True
    spec = replace(spec, date_keys=table.date_keys if still_true else periods.infer_date_keys(spec))
    define([(table, spec)], by_admin)
    return table


def _check_columns(table: Table, spec: model.Table) -> None:
    names = Counter(column.name for column in spec.columns)
    if all(column.is_partition for column in spec.columns):
        raise InputError(Message("{table} needs a column that is not a partition key.", table=spec.name))
    if twice := [name for name, count in names.items() if count > 1]:
        raise InputError(Message("{table} has the column {column} twice.", table=spec.name, column=twice[0]))
    if table.pk:
        dropped = table.columns.exclude(name__in=names)
        if used := dropped.exclude(pk__in=unreferenced(dropped, ignoring=[Column])):
            text = ", ".join(column.name for column in used)
            raise InputError(
                Message("Jobs use {columns}. Change them and import again before removing it.", columns=text)
            )


def read_pasted(text: str, database: str) -> Iterator[model.Table]:
    """The tables that the text creates, one at a time, so that a `LIKE` finds those registered before it.

    A DDL file's `USE`, `SET` and `DROP TABLE` may stand among them.
    """
    for statement in split(Source.at(passwords.mask(text.lstrip("\ufeff").replace("\r\n", "\n")), "")):
        if use := USE.fullmatch(statement.text):
            database = use["database"].lower()
        elif not _PREAMBLE.match(statement.text):
            try:
                yield _read_statement(statement, database)
            except SqlParseError as error:
                raise PastedError(error.message, statement.locate(error.offset)[1]) from error


def _read_statement(statement: Source, database: str) -> model.Table:
    if not hive_statements([statement], path=""):
        raise SqlParseError(Message("This is not Hive DDL. Is it for another database, such as MySQL?"))
    definition = ddl.read_definition(statement.text, database)
    spec = definition.table
    if not NAME.fullmatch(spec.name):
        raise SqlParseError(Message("{name} is not a table's name. Write out its variables.", name=spec.name))
    if definition.query_at:
        raise SqlParseError(
            Message("{name} is made from a query. List its columns, or import its script.", name=spec.name)
        )
    return replace(spec, columns=find_table(definition.like).spec.columns) if definition.like else spec
