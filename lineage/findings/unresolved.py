"""One finding for each file whose SQL cannot be traced without variables from outside the repository."""

from collections import defaultdict

from lineage.messages import Message
from lineage.model import Finding
from lineage.sql import unknowns
from lineage.sql.actions import Action
from lineage.sql.split import without_comments


def one_for_each_file(findings: list[Finding], actions: list[Action]) -> list[Finding]:
    """The findings, with a file's `unresolved` ones made into one that names every variable to give."""
    lines: dict[str, list[int]] = defaultdict(list)
    for finding in findings:
        if finding.code == "unresolved":
            lines[finding.file].append(finding.line)
    names: dict[str, set[str]] = defaultdict(set)
    for action in actions:
        for file in lines.keys() & {origin.file for origin in action.source.origins}:
            names[file].update(unknowns.names_in(without_comments(action.source.text)))
    merged = [
        Finding("unresolved", "info", file, min(lines[file]), _message(sorted(each)))
        for file, each in names.items()
        if each
    ]
    return [each for each in findings if each.code != "unresolved" or not names.get(each.file)] + merged


def _message(names: list[str]) -> Message:
    return Message(
        "The lineage of this file is incomplete without the value of {names}. Give each with --var.",
        names=", ".join(names),
    )
