"""Looks for bugs in ETL code that has been read. docs/findings.md lists every code."""

from collections.abc import Container, Iterable, Mapping

from lineage.findings.dates import unquoted_dates, wall_clock
from lineage.findings.doubts import weighed
from lineage.findings.encodings import assumed_encodings
from lineage.findings.order import missing_dependencies, upward_reads
from lineage.findings.tables import conflicting_definitions, never_written, unknown_tables
from lineage.findings.usage import TableUsage
from lineage.findings.writes import appends, overwritten_history
from lineage.graph.scratch import ActionSequence
from lineage.jobs.drafts import JobDraft
from lineage.jobs.schedules import reads_ahead
from lineage.model import Finding, Repository


def check(
    repository: Repository,
    sequences: list[ActionSequence],
    drafts: list[JobDraft],
    known: Container[str],
    layers: Mapping[str, Iterable[str]],
    encodings: Mapping[str, str],
) -> list[Finding]:
    """All the repository's findings, in the order of the files: those met while reading, and these."""
    usage = TableUsage(repository, sequences, known)
    for action in usage.actions:
        action.findings += [*unquoted_dates(action), *assumed_encodings(action, encodings)]
    findings = {
        *repository.findings,
        *unknown_tables(usage),
        *never_written(usage, layers),
        *conflicting_definitions(sequences),
        *upward_reads(drafts, usage, layers),
        *missing_dependencies(repository),
        *reads_ahead(drafts),
        *appends(drafts, sequences),
        *overwritten_history(drafts, repository.tables),
        *(finding for action in usage.actions for finding in action.findings),
        *wall_clock(usage.actions, repository.tables),
    }
    ordered = sorted(weighed(findings, usage), key=lambda each: (each.file, each.line, str(each.message)))
    return list({_identity(finding): finding for finding in ordered}.values())


def _identity(finding: Finding) -> object:
    """What makes two findings the same.

    Two readers may report the same password, and one broken statement may be reached with several dates.
    """
    once = finding.code in ("password", "parse_error", "odd_space")
    return (finding.code, finding.file, finding.line) if once else finding
