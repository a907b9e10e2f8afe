"""The audit log: who changed, ran, silenced or sampled what."""

import getpass
from collections.abc import Sequence
from typing import Any

from apps.accounts.models import AuditEntry, User, Verb, Via
from apps.base.changes import describe, joined
from lineage.messages import Message

__all__ = ["Verb", "record", "record_changes", "record_user", "split"]


def record(request: Any, verb: Verb, what: Message, link: str = "", changes: Sequence[Message] = ()) -> None:
    """Note what has just been done, by a page's or the API's `request`, or by a command if that is None.

    `what` names things. It never quotes a secret, a row's value, or SQL, which can hold either.
    """
    what = joined([what, *changes], "\n") if changes else what
    AuditEntry.objects.create(verb=verb, what=what, link=link, **_source(request))


def record_changes(request: Any, what: Message, changes: list[Message], link: str = "") -> None:
    """Note an edit, with a line for each change. One that changed nothing is not noted."""
    if changes:
        record(request, Verb.CHANGED, what, link, changes)


def split(what: Message) -> tuple[Any, list[Any]]:
    """An entry's first line, and its changes."""
    first, *changes = [line for _name, line in what.values] if "\n" in what.template else [what]
    return first, changes


def record_user(request: Any, user: User) -> None:
    """Note what a user who was just saved may now do."""
    about = {"name": user.username, "roles": describe([role.label for role in user.held_roles])}
    if not user.is_active:
        what = Message("Saved the user {name}, who may not log in", name=user.username)
    elif user.may_change_sql:
        what = Message("Saved the user {name}, who may change SQL, with the roles: {roles}", **about)
    else:
        what = Message("Saved the user {name} with the roles: {roles}", **about)
    record(request, Verb.CHANGED, what, user.get_absolute_url())


def _source(request: Any) -> dict[str, str]:
    if request is None:
        return {"via": Via.COMMAND, "who": _system_user()}
    token = getattr(request.user, "token", None)
    return {
        "via": Via.API if token or request.path.startswith("/api/") else Via.PAGE,
        "who": request.user.get_username(),
        "token": token.name if token else "",
        "address": request.META.get("REMOTE_ADDR", ""),
    }


def _system_user() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # a container may run as a number that has no name
        return ""
