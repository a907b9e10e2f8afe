"""The blanks in a pickled result where its passwords were. They are filled from the repository's files."""

import re
from collections.abc import Callable, Hashable, Iterable, Mapping
from typing import TypeVar

Name = TypeVar("Name", bound=Hashable)  # of a text
# The text that has the password, its start and end there, and where it belongs in the pickled result
Blank = tuple[Name, int, int, tuple[int, ...]]


def blanked(
    data: bytes, passwords: Iterable[str], texts: Mapping[Name, str]
) -> tuple[bytes, tuple[Blank[Name], ...]] | None:
    """The data with zeros for its passwords. None if one is in no text, as when a script puts it together."""
    left, blanks = bytearray(data), []
    for password in passwords:
        name = next((name for name, text in texts.items() if password in text), None)
        if name is None:
            return None
        start, encoded = texts[name].index(password), _encoded(password)
        offsets = tuple(found.start() for found in re.finditer(re.escape(encoded), data))
        for offset in offsets:
            left[offset : offset + len(encoded)] = bytes(len(encoded))
        blanks.append((name, start, start + len(password), offsets))
    return bytes(left), tuple(blanks)


def filled(data: bytes, blanks: Iterable[Blank[Name]], text_of: Callable[[Name], str]) -> bytearray:
    whole = bytearray(data)
    for name, start, end, offsets in blanks:
        encoded = _encoded(text_of(name)[start:end])
        for offset in offsets:
            whole[offset : offset + len(encoded)] = encoded
    return whole


def _encoded(text: str) -> bytes:
    return text.encode(errors="surrogatepass")  # as `pickle` does
