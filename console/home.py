"""The folder that holds what Tierline keeps on disk."""

import secrets
from pathlib import Path

from filelock import FileLock

from console.environment import refuse
from lineage.messages import gettext as _


def prepare(folder: str, key: str) -> tuple[Path, str]:
    """The home, and the key that signs sessions and encrypts stored secrets. Both are made on first use."""
    home = Path(folder or "~/.tierline").expanduser().resolve()
    try:
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
        with FileLock(home / "secret_key.lock"):
            return home, key or _stored_key(home / "secret_key")
    except OSError as error:
        refuse(_("Cannot use {home} as TIERLINE_HOME: {reason}").format(home=home, reason=error))


def _stored_key(path: Path) -> str:
    if not path.exists():
        path.touch(mode=0o600)
    if not path.read_text().strip():
        path.write_text(secrets.token_urlsafe(48))
    return path.read_text().strip()
