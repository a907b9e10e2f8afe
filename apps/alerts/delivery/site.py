"""The address at which people reach Tierline, for links in messages."""

from pathlib import Path

from django.conf import settings


def remember(address: str) -> None:
    """`serve` stores its address, for the commands and workers that share its home folder."""
    _file().write_text(address)


def link(path: str) -> str:
    """Empty if no address is known: a path alone leads nowhere from a chat."""
    address = settings.SITE_URL or (_file().read_text() if _file().exists() else "")
    return address and address + path


def _file() -> Path:
    return Path(settings.HOME) / "address"
