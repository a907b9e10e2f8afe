"""Changes as text for people, and as TSV and JSON for programs."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict

from lineage.changes.model import Change
from lineage.cli.formats import json_lists, tsv
from lineage.messages import gettext as _
from lineage.messages import ngettext

NAMES = 8  # how many names of each kind the text format lists


def as_json(changes: list[Change]) -> str:
    return json_lists({"changes": changes})


def as_tsv(changes: list[Change]) -> str:
    fields = "file", "line", "severity", "code", "subject", "message", "before", "after"
    rows = [
        [
            *(getattr(change, name) for name in fields),
            *map(",".join, [change.breaks, *asdict(change.reach).values()]),
        ]
        for change in changes
    ]
    return tsv([[*fields, "breaks", "direct", "indirect", "reports", "exports"], *rows])


def as_text(changes: list[Change]) -> str:
    if not changes:
        return _("No change to any table, load or finding.")
    counts = Counter(change.severity for change in changes)
    total, errors, warnings = len(changes), counts["error"], counts["warning"]
    summary = _("{changes}: {errors}, {warnings}.").format(
        changes=ngettext("{count} change", "{count} changes", total).format(count=total),
        errors=ngettext("{count} error", "{count} errors", errors).format(count=errors),
        warnings=ngettext("{count} warning", "{count} warnings", warnings).format(count=warnings),
    )
    return "\n\n".join([*("\n".join(_lines(change)) for change in changes), summary])


def _lines(change: Change) -> Iterator[str]:
    yield f"{change.file}:{change.line}: {change.severity}: {change.message.say(_)} [{change.code}]"
    facts = {
        _("before   {text}"): change.before,
        _("after    {text}"): change.after,
        _("breaks   {text}"): _names(change.breaks),
        _("columns  {text}"): _names(change.reach.direct),
        _("rows of  {text}"): _names(change.reach.indirect),
        _("reports  {text}"): _names(change.reach.reports),
        _("exports  {text}"): _names(change.reach.exports),
    }
    yield from ("    " + line.format(text=fact) for line, fact in facts.items() if fact)


def _names(names: list[str]) -> str:
    shown, more = ", ".join(names[:NAMES]), len(names) - NAMES
    return _("{names} and {count} more").format(names=shown, count=more) if more > 0 else shown
