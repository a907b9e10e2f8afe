"""CSV that a spreadsheet opens as it was written."""

import csv
import io
from collections.abc import Iterable
from decimal import Decimal

from django.http import HttpResponse
from django.utils.http import content_disposition_header

FORMULA_SIGNS = tuple("=+-@＝＋－＠")  # Excel takes the full-width ones too in East Asian locales


def csv_response(filename: str, rows: Iterable[Iterable[object]]) -> HttpResponse:
    text = io.StringIO()
    # Quoted, so that a spreadsheet that splits on semicolons starts no cell inside another.
    csv.writer(text, quoting=csv.QUOTE_NONNUMERIC).writerows(map(_inert, row) for row in rows)
    return HttpResponse(
        text.getvalue().encode("utf-8-sig"),  # without the mark, Excel assumes the system's code page
        content_type="text/csv; charset=utf-8",
        headers={"Content-Disposition": content_disposition_header(True, filename)},
    )


def _inert(value: object) -> object:
    if value is None or isinstance(value, int | float | Decimal):
        return value
    text = str(value)
    return f"'{text}" if text.lstrip().startswith(FORMULA_SIGNS) else text
