"""A rule as the audit log compares it, before and after an edit."""

from typing import Any

from apps.base.changes import Fields, Withheld, untranslated
from apps.checks.models import BOUNDS, KINDS
from lineage.messages import Message
from quality import masking

QUOTED = {
    "columns": Message("Columns"),
    "other": Message("Other table"),
    "other_columns": Message("Its columns"),
}
FLAGS = {
    "empty_is_null": Message("An empty string counts as NULL"),
    "allow_null": Message("A row with NULL in one of these columns is acceptable"),
    "blocking": Message("Blocking"),
}
WITHHELD = {  # these can quote a row's values
    "description": Message("Description"),
    "value": Message("Expression"),
    "query": Message("Query"),
    "must": Message("Values must fit"),
    "where": Message("Only rows where"),
    "other_where": Message("Only the other table's rows where"),
}
ENDS = {"min": Message("at least"), "max": Message("at most")}


def rule_fields(written: dict[str, Any]) -> Fields:
    name = written.get("name", "")
    fields: dict[Message, Any] = {
        Message("Name"): name if masking.masked_name(name, written) == name else Withheld(name)
    }
    fields |= {label: written.get(key) for key, label in QUOTED.items()}
    fields[Message("Kind")] = KINDS.get(written.get("kind", ""))
    fields |= {label: bool(written.get(key)) for key, label in FLAGS.items()}
    fields |= {label: Withheld(written.get(key)) for key, label in WITHHELD.items()}
    for key, label in BOUNDS.items():
        for end, words in ENDS.items():
            field = Message("{bound}, {end}", bound=untranslated(label), end=words)
            bound = written.get(key, {}).get(end)
            # A metric can be a column's own value, as with max(salary).
            fields[field] = (
                Withheld(str(bound)) if bound is not None and written["kind"] == "metric" else bound
            )
    return fields
