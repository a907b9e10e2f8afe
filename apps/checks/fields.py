"""Counts in the database. They are kept as text, since SQLite would round a sum to 15 digits."""

import json
from typing import TYPE_CHECKING, Any

from django.db import models

from quality.numbers import Number, exact

if TYPE_CHECKING:
    TextHoldingNumber = models.TextField[Any, Any]
else:
    TextHoldingNumber = models.TextField


class CountField(TextHoldingNumber):
    def from_db_value(self, value: str | None, expression: Any, connection: Any) -> Number | None:
        return None if value is None else exact(value)


class CountsDecoder(json.JSONDecoder):
    """Reads a dict of counts, which `DjangoJSONEncoder` wrote as strings."""

    def __init__(self) -> None:
        super().__init__(object_hook=lambda counts: {name: exact(count) for name, count in counts.items()})
