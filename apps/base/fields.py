"""Model fields for translatable messages and for encrypted secrets."""

import base64
import hashlib
import json
from typing import TYPE_CHECKING, Any

from cryptography.fernet import Fernet, InvalidToken
from django.conf import settings
from django.db import models

from lineage.messages import UNKNOWN, Message

LARGEST_KEY = 2**63 - 1

if TYPE_CHECKING:
    TextHoldingMessage = models.TextField[Any, Any]
else:
    TextHoldingMessage = models.TextField


class MessageField(TextHoldingMessage):
    """A `Message`, or None, kept untranslated so that each reader gets their own language."""

    def from_db_value(self, value: str | None, expression: Any, connection: Any) -> Message | None:
        return Message.load(json.loads(value)) if value else None

    def get_prep_value(self, value: Any) -> str:
        return json.dumps(value.dump(), ensure_ascii=False) if value else ""

    def to_python(self, value: Any) -> Any:
        return value


def unknown_reads() -> list[list[str]]:
    """The default for a field of what a statement read. While that is unknown, its text is redacted."""
    return [list(each) for each in UNKNOWN]


class Unreadable(str):
    """A secret that was saved with another key. It stays encrypted, in case that key comes back."""


class SecretField(models.TextField):
    """Text that is encrypted at rest with the secret key. It cannot be searched."""

    def from_db_value(self, value: str, expression: Any, connection: Any) -> str:
        try:
            return value and _cipher().decrypt(value).decode()
        except InvalidToken:
            return Unreadable(value)

    def get_prep_value(self, value: Any) -> str:
        if isinstance(value, Unreadable):
            return str(value)
        return value and _cipher().encrypt(value.encode()).decode()


def _cipher() -> Fernet:
    return Fernet(base64.urlsafe_b64encode(hashlib.sha256(f"fields:{settings.SECRET_KEY}".encode()).digest()))
