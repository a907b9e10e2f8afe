"""Hive's own `${…}` variables, filled in as its client would."""

import re
from collections.abc import Mapping

from lineage import periods
from lineage.sql import unknowns
from lineage.sql.source import Source

MAX_DEPTH = 40  # Hive's own limit
MAX_LENGTH = 5_000_000

_REFERENCE = re.compile(r"\$\{(?:(?P<space>hivevar|hiveconf|env|system):)?(?P<name>[\w.-]+)\}")


class Variables:
    def __init__(self, session: Mapping[str, str], outside: Mapping[str, str]) -> None:
        """`session` is keyed "hivevar:name" or "hiveconf:name"; `outside`, from the user, by name."""
        self._session = dict(session)
        self._outside = outside

    def set(self, key: str, value: str) -> None:
        self._session[key if ":" in key else f"hiveconf:{key}"] = value

    def fill(self, source: Source) -> Source:
        """The text with each variable's value, or with the marker of an unknown one."""
        for _ in range(MAX_DEPTH):
            references = [
                r for r in _REFERENCE.finditer(source.text) if not periods.PLACEHOLDER.fullmatch(r[0])
            ]
            if not references:
                break
            parts: list[Source] = []
            at, length = 0, len(source.text)
            for reference in references:
                value = self._value(reference["space"], reference["name"])
                length += len(value)
                if length > MAX_LENGTH:
                    value = unknowns.marker(reference["name"])
                parts += (
                    source.slice(at, reference.start()),
                    Source.at(value, *source.locate(reference.start())),
                )
                at = reference.end()
            source = Source.join([*parts, source.slice(at, len(source.text))])
        return source

    def _value(self, space: str | None, name: str) -> str:
        for each in [space] if space else ["hivevar", "hiveconf"]:
            if (value := self._session.get(f"{each}:{name}")) is not None:
                return value
        return self._outside.get(name, unknowns.marker(name))
