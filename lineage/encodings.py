"""The encoding of bytes that do not say theirs, and the signs of a wrong guess."""

import re
import unicodedata
from collections.abc import Iterable

UTF_8, GBK, LATIN_1 = "utf-8", "gb18030", "cp1252"
NAMES = {GBK: "GBK", LATIN_1: "Latin-1 (Windows-1252)"}

_WORD = re.compile(rb"[A-Za-z\x80-\xff][@-~\x80-\xff]*")  # the second byte of a GBK character may be ASCII
_BESIDE_LATIN = re.compile(r"(?<=[A-Za-z])[^\x00-\u2fff]|[^\x00-\u2fff](?=[A-Za-z])")
_BROKEN = re.compile(r"\ufffd|[¡-¿][À-ÿ]|[À-ÿ][¡-¿]")


def encoding_of(data: bytes, others: Iterable[bytes] = ()) -> str:
    """UTF-8, or else one of `NAMES`, which is a guess. Where its own words do not tell, the `others` do."""
    if _is_utf_8(data):
        return UTF_8
    lead = _western_lead(data) or sum(_western_lead(each) for each in others if not _is_utf_8(each))
    return LATIN_1 if lead > 0 else GBK


def is_garbled(text: str) -> bool:
    """Whether it looks like Latin-1 read as GBK (`M黮ler`), or the other way round (`iOS¶Ë`)."""
    return bool(_BROKEN.search(text)) or any(map(_is_rare, _BESIDE_LATIN.findall(text)))


def _is_utf_8(data: bytes) -> bool:
    return data.decode(errors="ignore").encode() == data


def _western_lead(data: bytes) -> int:
    """Its Western words, less its common Chinese characters.

    charset-normalizer needs more text than SQL has: it misreads `für`, and `iOS端`.
    """
    words = [word for word in _WORD.findall(data) if not word.isascii()]
    return sum(map(_is_western, words)) - sum(map(_is_common, b" ".join(words).decode(GBK, "replace")))


def _is_western(word: bytes) -> bool:
    """GBK cannot read it, or garbles what Latin-1 spells like a word."""
    chinese, western = word.decode(GBK, "replace"), word.decode(LATIN_1, "replace")
    is_word = western.islower() or western.isupper() or western.istitle()
    return "\ufffd" in chinese or (is_word and is_garbled(chinese))


def _is_common(character: str) -> bool:
    """One of the 3,755 ideographs that GB 2312 lists first."""
    return b"\xb0" <= character.encode("gb2312", "ignore") < b"\xd8"


def _is_rare(character: str) -> bool:
    return unicodedata.category(character) in ("Lo", "Co") and not _is_common(character)
