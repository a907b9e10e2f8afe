"""Where a repository declares, writes and reads each table."""

import re
from collections import defaultdict
from collections.abc import Container

from lineage.graph.scratch import ActionSequence
from lineage.model import Repository
from lineage.sql.actions import Action
from lineage.sql.names import short_name
from lineage.sql.split import without_comments


class TableUsage:
    """The readers and writers of each table, except scratch tables and names that hold a variable."""

    def __init__(
        self, repository: Repository, sequences: list[ActionSequence], known: Container[str]
    ) -> None:
        self.tables = repository.tables
        self.known = known
        self.actions = [action for sequence in sequences for action in sequence.actions]
        self.created = {action.targets[0].table for action in self.actions if action.definition}
        self.readers: dict[str, list[Action]] = defaultdict(list)
        self.writers: dict[str, list[Action]] = defaultdict(list)
        self.vague_targets: set[str] = set()  # the written names that hold a variable
        for sequence in sequences:
            for action in sequence.actions:
                self._note(sequence, action)
        self.imported = {transfer.target for transfer in repository.imports}
        steps = (step for job in repository.jobs for step in job.commands)
        self.given_files = {name for step in steps for name in step.changes}
        # A script that creates a table and then starts a Spark program most likely fills it that way.
        programs = {finding.file for finding in repository.findings if finding.code == "spark_job"}
        made = (action for action in self.actions if action.definition and action.call.script in programs)
        self.given_files |= {action.targets[0].table for action in made}

    def _note(self, sequence: ActionSequence, action: Action) -> None:
        for name in sequence.lasting(action) if action.loads else ():
            if "${" in name:
                self.vague_targets.add(name)
            elif name in self.tables:
                self.writers[name].append(action)
        for name in sequence.inputs(action) if action.targets else ():
            if "${" not in name and name in self.tables:
                self.readers[name].append(action)

    def is_declared(self, name: str) -> bool:
        return name in self.created or name in self.imported or name in self.known

    def is_filled(self, name: str) -> bool:
        return name in self.writers or name in self.imported or name in self.given_files


def place_of(table: str, action: Action) -> tuple[str, int]:
    """Where the statement names the table, or else where it starts."""
    bare = re.escape(short_name(table))
    named = rf"(?:\b(?:from|join|table|into)\s|,)[\s`]*(?:[\w`${{}}:]+\.`?)?({bare})(?![\w.])"
    found = re.search(named, without_comments(action.source.text), re.I)
    return action.source.locate(found.start(1) if found else 0)


def words(table: str) -> set[str]:
    """The words in the name of a table and of its database."""
    return set(re.split(r"[._]", table))
