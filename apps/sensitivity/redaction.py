"""Redaction of a warehouse's errors and logs, which can quote any row that the statement read."""

import re
from typing import Any

from django import template
from django.utils.translation import gettext as _

from apps.sensitivity.policy import DataPolicy
from apps.warehouses.session import CannotConnect, CompileError, NoFiles, SqlError, WarehouseError
from lineage.messages import HIDDEN, Message, Quote, Reads, Value, reason_of

register = template.Library()
# Hive 4 begins every failure with "Error while compiling statement", so only the exception tells.
_COMPILE_ERROR = re.compile(
    r"Error while compiling statement: FAILED: (Semantic|Parse|HiveAccessControl)Exception"
    r"|([\w.]+: )?(Error running query: )?(\[[\w.]+\] )?org\.apache\.spark\.[\w.]+(Analysis|Parse)Exception"
)
_ROW = re.compile(r"(while processing (?:row|writable|vector batch))\b.+")


def may_quote_rows(error: Exception) -> bool:
    """Any error may, except a failed connection or a statement that was refused before it read anything."""
    if not isinstance(error, WarehouseError) or _ROW.search(str(error)):
        return True
    return isinstance(error, SqlError) and not (
        isinstance(error, CannotConnect | CompileError | NoFiles) or _COMPILE_ERROR.match(str(error))
    )


def quote(error: Exception, reads: Reads) -> Value:
    """The error as a value of a `Message`. `reads` is from `reads.record`."""
    return Quote(str(error), reads) if may_quote_rows(error) else reason_of(error)


def redact(text: str, reads: Reads, policy: DataPolicy, needs_grant: bool = False, outline: str = "") -> str:
    """The text or, if it may quote a sensitive value, only its `outline` and the reason.

    Without a grant on ordinary values, quoted rows are cut from it. With `needs_grant`, it is hidden whole.
    """
    if not text:
        return text
    if barred := min(policy.barred_in(reads), key=lambda ref: (not ref.column, ref), default=None):
        if not barred.column:
            return outline + _("The warehouse's words are hidden: it is not known which rows they may quote.")
        note = _("The warehouse's words are hidden: they may quote {column}, which is sensitive.")
        if barred.column not in policy.known(policy.table(barred.table)):
            note = _("The warehouse's words are hidden: they may quote {column}, which the catalog lacks.")
        return outline + note.format(column=".".join(barred))
    if (needs_grant or _ROW.search(text)) and (closed := policy.first_ungranted(reads)):
        note = _("The warehouse's words may quote a row of {table}. Ask an admin for a grant.")
        return note.format(table=closed) if needs_grant else _ROW.sub(rf"\1 {HIDDEN}", text)
    return text


def say(message: Message | None, policy: DataPolicy, needs_grant: bool = False) -> str:
    """The message in the reader's language, with each quote redacted for them."""

    def shown(each: Quote) -> str:
        if each.masked:
            return each.masked if policy.barred_in(each.reads) else each.text
        return redact(each.text, each.reads, policy, needs_grant)

    return message.say(_, shown) if message else ""


def explain(
    error: WarehouseError, policy: DataPolicy, reads: Reads | None = None, needs_grant: bool = False
) -> str:
    """The redacted text of an error that is not stored. With no `reads`, any table may have been read."""
    reads = policy.tagged_tables() if reads is None else reads
    return redact(str(error), reads, policy, needs_grant) if may_quote_rows(error) else str(error)


@register.filter
def redacted(message: Message | None, request: Any) -> str:
    return say(message, DataPolicy.of(request))


@register.simple_tag(takes_context=True)
def redacted_text(context: template.RequestContext, text: str, reads: Reads, outline: str = "") -> str:
    return redact(text, reads, DataPolicy.of(context.request), outline=outline)
