"""The encoding of bytes that do not say theirs, and the signs of a wrong guess."""

import re
import unicodedata

from charset_normalizer import from_bytes

UTF_8 = "utf-8"
NAMES = {"gb18030": "GBK", "cp1252": "Latin-1 (Windows-1252)"}

_WORD = re.compile(rb"[A-Za-z\x80-\xff]+")
_BESIDE_LATIN = re.compile(r"(?<=[A-Za-z])[^\x00-\u2fff]|[^\x00-\u2fff](?=[A-Za-z])")
_BROKEN = re.compile(r"\ufffd|[¡-¿][À-ÿ]|[À-ÿ][¡-¿]")


def encoding_of(data: bytes) -> str:
    """UTF-8, or else one of `NAMES`, which is a guess."""
    try:
        data.decode()
    except UnicodeDecodeError:
        # Given the SQL as well, the library finds its English keywords likelier in a Western file.
        words = b" ".join(word for word in _WORD.findall(data) if not word.isascii())
        best = from_bytes(words, cp_isolation=list(NAMES)).best()
        return best.encoding if best else "gb18030"
    return UTF_8


def is_garbled(text: str) -> bool:
    """Whether it looks like Latin-1 read as GBK (`M黮ler`), or the other way round (`iOS¶Ë`)."""
    return bool(_BROKEN.search(text)) or any(map(_is_rare, _BESIDE_LATIN.findall(text)))


def _is_rare(character: str) -> bool:
    """An ideograph outside the 3,755 common ones, which GB 2312 lists first."""
    common = b"\xb0" <= character.encode("gb2312", "ignore") < b"\xd8"
    return unicodedata.category(character) in ("Lo", "Co") and not common
