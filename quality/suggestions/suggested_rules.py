"""Rules worth having, from a table's profile and from what its job guarantees. None is blocking."""

import math
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from lineage.messages import Message
from quality.expressions import value_ranges
from quality.rules import RuleDefinition
from quality.suggestions.guarantees import Guarantees
from quality.suggestions.profiles import MIN_ROWS_A_VALUE, ColumnProfile, Profile

MIN_ROWS = 20  # fewer show nothing about a column
RARE_PERCENT = 5
STEADY_ROWS = 5  # a table whose row count varies and falls below this will one day be empty
IDENTIFIER = re.compile(r"(.*_)?(id|key|no|uuid|uid|sn)")
CATEGORY = re.compile(r"(is|has)_.*|(.*_)?(status|state|type|kind|flag|level|source|channel)(_code)?")
SIGNED = re.compile(r"diff|delta|change|growth|profit|balance|offset|net")
TEXT = re.compile(r"string|varchar.*", re.I)
NONE = {"max": 0}


@dataclass(frozen=True)
class Suggestion:
    name: Message
    written: dict[str, Any]  # as in a file, without the name
    why: Message

    @property
    def subject(self) -> str:
        """A key for the rule's kind and columns. It stays the same when the bounds or values are widened."""
        return _subject(self.written["kind"], *self.written.get("columns", []), self.written.get("other", ""))


def from_lineage(known: Guarantees, job: str) -> Iterator[Suggestion]:
    if known.key:
        why = Message("The job {job} groups by these columns, so no two rows can share them.", job=job)
        yield _unique(list(known.key), why)
    if source := known.copy_of:
        yield Suggestion(
            Message("as many rows as {table}", table=source),
            {"kind": "cross_table", "other": source, "count": {"min": 0, "max": 0}},
            Message(
                "The job {job} copies {table} row for row, with no filter or join.", job=job, table=source
            ),
        )


def candidates(profile: Profile) -> Iterator[Suggestion]:
    """What the latest date suggests of the columns. Each is still to be tried on the earlier dates."""
    if profile.rows < MIN_ROWS:
        return
    # Only the first: other identifiers may differ on one day by chance.
    for column in [each for each in profile.columns if IDENTIFIER.fullmatch(each.name)][:1]:
        if column.distinct == profile.rows:
            yield _unique([column.name], Message("No two rows of a date had the same value."))
    for column in profile.columns:
        if 100 * column.nulls <= RARE_PERCENT * profile.rows:
            written = {"kind": "nulls", "columns": [column.name], "count": NONE}
            yield Suggestion(
                Message("{column} is filled", column=column.name), written, Message("It was never NULL.")
            )
        yield from _values(column, profile)


def from_profile(profile: Profile) -> Iterator[Suggestion]:
    """The candidates that passed on every date tried, or do once they are widened."""
    fewest, most = min(profile.sizes.values(), default=0), max(profile.sizes.values(), default=0)
    if fewest >= STEADY_ROWS or fewest == most > 0:
        why = Message(
            "Its lowest row count was {rows}. A date with none usually means a lost load.", rows=fewest
        )
        yield Suggestion(Message("has rows"), {"kind": "row_count", "count": {"min": 1}}, why)
    widened = {_subject("value_range", column.name) for column in profile.columns if column.all_values}
    for each in candidates(profile):
        worst = profile.worst.get(each.subject, math.inf)
        if not worst or each.subject in widened:
            yield each
        elif each.written["kind"] == "nulls" and worst <= RARE_PERCENT:
            yield _seldom_null(each.written["columns"], worst)


def needs_wider_list(column: ColumnProfile, profile: Profile) -> bool:
    return _is_coded(column) and bool(profile.worst.get(_subject("value_range", column.name)))


def missing(suggestions: Iterable[Suggestion], existing: Iterable[RuleDefinition]) -> list[Suggestion]:
    """Those that neither an existing rule nor an earlier suggestion covers."""
    covering = [rule.written() for rule in existing if not rule.where]
    found = []
    for suggestion in suggestions:
        if not any(_covers(rule, suggestion.written) for rule in covering):
            found.append(suggestion)
            covering.append(suggestion.written)
    return found


def _covers(rule: dict[str, Any], suggested: dict[str, Any]) -> bool:
    if rule["kind"] != suggested["kind"] or rule.get("other") != suggested.get("other"):
        return False
    has, wanted = set(rule.get("columns", [])), set(suggested.get("columns", []))
    match rule["kind"]:
        case "duplicates":
            return has <= wanted
        case "value_range":
            return wanted == (has or wanted & set(re.findall(r"\w+", rule["must"].lower())))
    return has >= wanted


def _unique(columns: list[str], why: Message) -> Suggestion:
    name = Message("one row for each {columns}", columns=", ".join(columns))
    return Suggestion(name, {"kind": "duplicates", "columns": columns, "count": NONE}, why)


def _subject(*parts: str) -> str:
    return " ".join(filter(None, parts))


def _seldom_null(columns: list[str], percent: float) -> Suggestion:
    return Suggestion(
        Message("{column} is seldom NULL", column=columns[0]),
        {"kind": "nulls", "columns": columns, "percent": {"max": math.ceil(2 * percent)}},
        Message(
            "On its worst date, the share of NULLs was {percent}%, and this allows twice that.",
            percent=f"{Decimal(f'{percent:.2g}'):f}",
        ),
    )


def _is_coded(column: ColumnProfile) -> bool:
    coded = TEXT.fullmatch(column.type) or (CATEGORY.fullmatch(column.name) and "int" in column.type.lower())
    return bool(coded) and len(column.values) > 1


def _values(column: ColumnProfile, profile: Profile) -> Iterator[Suggestion]:
    """Value rules for a column.

    A range is only "not negative": a real minimum would reveal some row's value.
    """
    written = {"kind": "value_range", "columns": [column.name], "allow_null": True, "count": NONE}
    if IDENTIFIER.fullmatch(column.name):
        return
    if _is_coded(column):
        # With only one date to go by, a rare value suggests that other values were missed, so offer no list.
        if len(profile.sizes) != 1 or column.rarest >= MIN_ROWS_A_VALUE:
            yield Suggestion(
                Message("{column} is a known value", column=column.name),
                {**written, "must": value_ranges.in_list(column.all_values or column.values, column.type)},
                Message("It had only these values."),
            )
    elif column.low is not None and column.low >= 0 and not SIGNED.search(column.name):
        yield Suggestion(
            Message("{column} is not negative", column=column.name),
            {**written, "must": value_ranges.in_range("0", "", column.type)},
            Message("It was never negative."),
        )
