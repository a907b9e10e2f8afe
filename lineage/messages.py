"""Sentences that are written now and translated when someone reads them."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from gettext import GNUTranslations, NullTranslations
from pathlib import Path
from typing import Any

CATALOGUES = Path(__file__).with_name("locale")  # of all Tierline; here, since this package imports no other


@dataclass(frozen=True, init=False)
class Message:
    """An English template with `{name}` fields, and their values. The template is the translation key."""

    template: str
    values: tuple[tuple[str, "str | Message"], ...]  # a value is translated only if it is a message too

    def __init__(self, template: str, /, **values: object) -> None:
        object.__setattr__(self, "template", template)
        kept = ((name, each if isinstance(each, Message) else str(each)) for name, each in values.items())
        object.__setattr__(self, "values", tuple(kept))

    def say(self, translate: Callable[[str], str]) -> str:
        said = {name: each if isinstance(each, str) else each.say(translate) for name, each in self.values}
        return translate(self.template).format_map(said)

    def dump(self) -> list[Any]:
        """As JSON can hold it."""
        values = {name: each if isinstance(each, str) else each.dump() for name, each in self.values}
        return [self.template, values]

    @classmethod
    def load(cls, dumped: list[Any]) -> "Message":
        template, values = dumped
        loaded = {name: each if isinstance(each, str) else cls.load(each) for name, each in values.items()}
        return cls(template, **loaded)

    def __str__(self) -> str:
        return self.say(str)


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
