"""The data dictionary as a spreadsheet: a sheet of tables, and one of their columns."""

import io
import re
from collections.abc import Iterable, Iterator

from django.db.models import QuerySet
from django.utils.translation import gettext as _
from django.utils.translation import pgettext
from xlsxwriter import Workbook

from apps.base.bulk import batches
from apps.catalog.descriptions import inherit
from apps.catalog.models import Column, Table
from lineage.messages import InputError, Message

CONTENT_TYPE = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
MAX_COLUMNS = 1_000_000  # a sheet holds 1,048,576 rows
TABLES_A_QUERY = 200

_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def workbook(tables: QuerySet[Table]) -> bytes:
    if Column.objects.filter(table__in=tables).count() > MAX_COLUMNS:
        raise InputError(Message("That is more columns than a sheet holds. Export a layer at a time."))
    rows = list(tables.select_related("layer", "owner").prefetch_related("tags").defer("ddl"))
    saved = io.BytesIO()
    book = Workbook(saved, {"constant_memory": True})
    widths = {_("Table"): 44, _("Layer"): 10, _("Kind"): 14, _("Shape"): 24, _("Subject area"): 18}
    widths |= {_("Owner"): 16, _("Tags"): 24, pgettext("in DDL", "Comment"): 36, _("Description"): 60}
    _add_sheet(book, _("Tables"), widths, map(_table_row, rows))
    widths = {
        _("Table"): 44,
        _("Column"): 30,
        _("Type"): 18,
        _("Partition key"): 16,
        pgettext("in DDL", "Comment"): 36,
    }
    widths |= {_("Description"): 50, _("Inherited from"): 50}
    _add_sheet(book, _("Columns"), widths, _column_rows(rows))
    book.close()
    return saved.getvalue()


def _table_row(table: Table) -> list[object]:
    shape = "" if table.shape == Table.Shape.OTHER else table.get_shape_display()
    tags = ", ".join(tag.name for tag in table.tags.all())
    about = [table.subject_area, table.owner, tags, table.comment, table.description]
    return [table.name, table.layer, table.get_kind_display(), shape, *about]


def _column_rows(tables: list[Table]) -> Iterator[list[object]]:
    for batch in batches(tables, TABLES_A_QUERY):
        places, yes = {table.name: place for place, table in enumerate(batch)}, _("Yes")
        columns = inherit(Column.objects.filter(table__in=batch))
        for each, origin in sorted(columns, key=lambda pair: places[pair[0].table]):
            words = origin.meaning if origin else each.description
            yield [
                each.table,
                each.name,
                each.type,
                yes if each.is_partition else "",
                each.comment,
                words,
                origin,
            ]


def _add_sheet(book: Workbook, title: str, widths: dict[str, int], rows: Iterable[list[object]]) -> None:
    sheet = book.add_worksheet(title)
    sheet.freeze_panes(1, 1)
    for place, width in enumerate(widths.values()):
        sheet.set_column(place, place, width)
    sheet.write_row(0, 0, widths, book.add_format({"bold": True}))
    last = 0
    for last, row in enumerate(rows, start=1):
        for place, value in enumerate(row):
            if value:  # as a string, or text that starts with = would be a formula
                sheet.write_string(last, place, _NOT_XML.sub("", str(value)))
    sheet.autofilter(0, 0, last, len(widths) - 1)
