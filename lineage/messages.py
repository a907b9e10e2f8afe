"""Sentences that are written now and translated when someone reads them."""

import os
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field
from functools import cache
from gettext import GNUTranslations, NullTranslations
from pathlib import Path
from typing import Any

CATALOGUES = Path(__file__).with_name("locale")  # for all of Tierline; kept in the lowest package
HIDDEN = "•••"

# What a statement read, as (table, column) pairs. A pair with no column stands for the table's whole rows.
Reads = Sequence[Sequence[str]]
UNKNOWN: Reads = (("", ""),)  # a table that is in no catalog, so it may hold any value


@dataclass(frozen=True)
class Quote:
    """Text from outside Tierline, such as a server's error, which may hold data. Hidden by default."""

    text: str = field(repr=False)
    reads: Reads = field(compare=False)
    masked: str = ""  # the text with its data removed, if that is possible


def _hide(quote: Quote) -> str:
    return quote.masked or HIDDEN


@dataclass(frozen=True, init=False)
class Message:
    """An English template with `{name}` fields, and their values. The template is the translation key."""

    template: str
    values: tuple[tuple[str, "Value"], ...]  # a value is translated only if it is a message too

    def __init__(self, template: str, /, **values: object) -> None:
        object.__setattr__(self, "template", template)
        object.__setattr__(self, "values", tuple((name, _value(each)) for name, each in values.items()))

    def say(self, translate: Callable[[str], str], show: Callable[[Quote], str] = _hide) -> str:
        def said(value: Value) -> str:
            if isinstance(value, Message):
                return value.say(translate, show)
            return show(value) if isinstance(value, Quote) else value

        return translate(self.template).format_map({name: said(each) for name, each in self.values})

    def say_all(self, translate: Callable[[str], str]) -> str:
        """The sentence with its quotes shown in full, for the command line, whose user may see everything."""
        return self.say(translate, lambda quote: quote.text)

    @property
    def reads(self) -> Reads:
        """The tables and columns whose values its quotes may hold."""
        return [pair for _, each in self.values if not isinstance(each, str) for pair in each.reads]

    def dump(self) -> list[Any]:
        """The message as plain lists and dicts, for storing as JSON."""
        return [self.template, {name: _dump(each) for name, each in self.values}]

    @classmethod
    def load(cls, dumped: list[Any]) -> "Message":
        template, values = dumped
        return cls(template, **{name: _load(each) for name, each in values.items()})

    def __str__(self) -> str:
        return self.say(str)


Value = str | Message | Quote


def reason_of(error: Exception) -> Message | str:
    """What an error says: a message if it is in Tierline's own words, or else its text."""
    return error.args[0] if error.args and isinstance(error.args[0], Message) else str(error)


def _value(given: object) -> Value:
    if isinstance(given, Exception):
        return reason_of(given)
    return given if isinstance(given, Message | Quote) else str(given)


def _dump(value: Value) -> Any:
    if isinstance(value, Message):
        return value.dump()
    return asdict(value) if isinstance(value, Quote) else value


def _load(dumped: Any) -> Value:
    if isinstance(dumped, list):
        return Message.load(dumped)
    return Quote(**dumped) if isinstance(dumped, dict) else dumped


class InputError(Exception):
    """What the user gave cannot be used. Commands exit with 2; pages show the message."""

    def __init__(self, message: Message) -> None:
        super().__init__(message)
        self.message = message


def default_language() -> str:
    """Any spelling of Chinese will do: zh, zh-CN, zh_CN.UTF-8."""
    return "zh-hans" if os.environ.get("TIERLINE_LANGUAGE", "").strip().lower().startswith("zh") else "en"


def gettext(text: str) -> str:
    """In the default language, for code that runs without Django."""
    return _catalogue(default_language()).gettext(text)


def ngettext(one: str, many: str, count: int) -> str:
    return _catalogue(default_language()).ngettext(one, many, count)


@cache
def _catalogue(language: str) -> NullTranslations:
    if language == "en":
        return NullTranslations()
    with (CATALOGUES / "zh_Hans/LC_MESSAGES/django.mo").open("rb") as file:
        return GNUTranslations(file)
