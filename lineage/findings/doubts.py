"""Lowers the severity of findings that the rest of the repository puts in doubt."""

import re
from collections.abc import Collection, Iterator
from dataclasses import replace

from lineage.findings.usage import TableUsage
from lineage.model import Finding


def weighed(findings: Collection[Finding], usage: TableUsage) -> Iterator[Finding]:
    """The same findings, with the severity "info" for the doubtful ones."""
    conflicts = (each for each in findings if each.code == "conflicting_definitions")
    disputed = {dict(each.message.values)["table"] for each in conflicts}
    own = {(action.place[0], action.targets[0].table) for action in usage.actions if action.definition}
    with_sql = {file for action in usage.actions for file in (action.call.script, action.call.file)}
    for finding in findings:
        if finding.code in ("column_count", "unknown_column"):  # the other definition may be the real one
            named = disputed.intersection(re.findall(r"\w+\.\w+", str(finding.message)))
            doubtful = any((finding.file, table) not in own for table in named)
        else:
            doubtful = finding.code == "shell_limit" and finding.file not in with_sql
        yield replace(finding, severity="info") if doubtful else finding
