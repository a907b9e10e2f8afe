"""What every sender takes and raises."""

import datetime as dt
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from lineage.messages import Message

TIMEOUT = 10  # seconds


@dataclass(frozen=True)
class Notice:
    """A message in the channel's language. The heading and lines are safe to post as they are."""

    heading: str
    lines: list[str]
    link: str  # empty if Tierline's address is not known
    # The same content for webhooks, with names not escaped.
    facts: dict[str, Any] = field(default_factory=dict)

    @property
    def text(self) -> str:
        return "\n".join([self.heading, *self.lines, self.link]).rstrip()

    def within(self, size: int) -> str:
        """The text in at most so many bytes of UTF-8. The link is never what is cut."""
        if len(self.text.encode()) <= size:
            return self.text
        end = f"…\n{self.link}".rstrip()
        return self.text.encode()[: max(size - len(end.encode()), 0)].decode(errors="ignore") + end


class NotSent(Exception):
    """The `reason` never quotes the address, which may hold a token.

    `pause` is the wait before the next send.
    """

    def __init__(self, reason: Message, pause: dt.timedelta = dt.timedelta()) -> None:
        super().__init__(reason)
        self.reason, self.pause = reason, pause


@dataclass(frozen=True)
class Sender:
    """A kind of channel: what its form says, and how a message is sent to it."""

    label: Any
    send: Callable[[str, str, Notice, dt.datetime], None]  # address, secret, notice, now
    example: str  # of an address
    secret_help: Any = ""  # empty if the kind has no signing secret
    gap: dt.timedelta = dt.timedelta()  # between two messages, to stay under a rate limit
    digests: bool = True  # whether a backlog may be merged into one message; a program needs each one
