"""What an edit changed, in sentences that each reader gets in their own language."""

import datetime as dt
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from os.path import commonprefix
from typing import Any

from django.contrib.auth.base_user import AbstractBaseUser
from django.utils import translation
from django.utils.functional import Promise

from lineage.messages import Message

LONGEST = 500  # characters of a value
LEAD_IN = 40  # characters shown before the first difference between two long texts
EMPTY: tuple[Any, ...] = (None, "", [], {})

Fields = Mapping[Message, Any]  # each field's value, by its label


@dataclass(frozen=True)
class Withheld:
    """A value that is compared and never quoted: a secret, or SQL, which can hold a row's values."""

    value: Any = field(repr=False)

    def __bool__(self) -> bool:
        return bool(self.value)


def compare(before: Fields, after: Fields) -> list[Message]:
    changes = []
    for label in {**before, **after}:
        old, new = before.get(label), after.get(label)
        if old == new or (_is_empty(old) and _is_empty(new)):
            continue
        if isinstance(old, Withheld) or isinstance(new, Withheld):
            changes.append(Message("{field}: changed", field=label))
        else:
            changes.append(
                Message("{field}: {old} → {new}", field=label, old=_cut(old, new), new=_cut(new, old))
            )
    return changes


def describe(value: Any) -> Message:
    """A value as people read it."""
    match value:
        case Message():
            return value
        case Promise():
            return untranslated(value)
        case bool():
            return Message("Yes") if value else Message("No")
        case list() if value:
            return joined([describe(each) for each in value], ", ")
        case AbstractBaseUser():
            value = value.get_username()
        case dt.time():
            value = f"{value:%H:%M}"
    return Message("(empty)") if value in EMPTY else joined([str(value)], "")


def untranslated(text: Any) -> Message:
    """A lazy label of the product's own, to be translated when it is read."""
    with translation.override(None):
        return Message(str(text))


def joined(parts: Sequence[Message | str], separator: str) -> Message:
    values = {f"part{number}": part for number, part in enumerate(parts)}
    return Message(separator.join(f"{{{name}}}" for name in values), **values)


def _is_empty(value: Any) -> bool:
    return not value if isinstance(value, Withheld) else value is False or value in EMPTY


def _cut(value: Any, other: Any) -> Message:
    """Long text is cut to where it begins to differ from `other`."""
    if not isinstance(value, str):
        return describe(value)
    shared = len(commonprefix([value, other])) if isinstance(other, str) else 0  # noqa: RUF071  (not paths)
    if shared > LONGEST - LEAD_IN:
        value = f"…{value[shared - LEAD_IN :]}"
    return describe(f"{value[:LONGEST]}…" if len(value) > LONGEST else value)
