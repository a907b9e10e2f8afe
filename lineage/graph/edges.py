"""Traces each statement: what it reads, and its edges, which pass through scratch tables."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from sqlglot import exp

from lineage import periods
from lineage.findings.columns import misplaced_columns
from lineage.graph.schema import alter, is_named
from lineage.graph.scratch import ActionSequence, Scratch, ScratchContents
from lineage.graph.undeclared import Positions, numbered
from lineage.messages import Message
from lineage.model import Column, Edge, Finding, Table
from lineage.sql import unknowns
from lineage.sql.actions import Action, Kind, OutputDirectory, Target, inserted_table, inserts, written_name
from lineage.sql.columns import Resolver, no_ddl
from lineage.sql.ddl import Definition
from lineage.sql.excerpts import Excerpt, Site
from lineage.sql.loads import LoadResolver
from lineage.sql.relation import GAP, NO_TABLE, ROWS, Field, Relation, is_column

_ERRORS = {"unknown_column", "ambiguous_column", "column_count", "parse_error"}


class Tracer:
    def __init__(
        self,
        sequence: ActionSequence,
        declared: Callable[[str], list[Column]],
        full_name: Callable[[str, str], str],
    ):
        """`declared` gives a table's columns, and `full_name` is as in `Databases`."""
        self.sequence = sequence
        self.declared = declared
        self.full_name = full_name
        self.positions = Positions()
        self.findings: list[Finding] = []
        self.own: dict[str, Table] = {}  # the tables as this script declares them, which it then uses
        self.makers: dict[str, Action] = {}  # the CREATE of each table in `own`
        self.contents: dict[Scratch, ScratchContents] = defaultdict(ScratchContents)
        self.partial: set[Action] = set()  # the actions whose sources are not all known

    def trace(self, action: Action) -> None:
        action.reads = set()
        self._note_unnamed(action, self.sequence.lasting(action) if action.loads else [])
        if action.kind is Kind.ALTER:
            self._alter(action, action.targets[0].table)
        elif action.definition and action.definition.like:
            self._copy(action, action.definition)
        elif query := action.query:
            table, report = partial(self._read, action), partial(self.report, action)
            self._resolve(action, query.tree, LoadResolver(query.excerpts, table, report, action.call))
            self._note_unnamed(action, self.sequence.inputs(action))
        elif action.kind is Kind.CHANGE:  # a partition comes from a table with the same columns
            source = self.full_name(action.name, action.database)
            self._write(action, action.targets[0], self._relation(action, source))
        for target in action.targets:
            empties = action.kind is Kind.CLEAR or (action.kind is Kind.LOAD and target.overwrite)
            if empties and (scratch := self.sequence.written(action, target.table)):
                self.contents[scratch].remove(target.partition)
        if (made := action.definition) and made.table.columns and self.sequence.lasting(action):
            self.own[made.table.name] = made.table
            self.makers[made.table.name] = action

    def report(self, action: Action, code: str, message: Message, offset: int | None = None) -> None:
        """`offset` is in the action's query."""
        self.partial.add(action)
        place = action.query.source.locate(offset) if action.query and offset is not None else action.place
        if code in _ERRORS:
            action.findings.append(Finding(code, "error", *place, message))
        else:
            self.findings.append(Finding(code, "info", *place, message))

    def _alter(self, action: Action, name: str) -> None:
        """Alters a scratch table, or one made by a query or LIKE. `schema.declare` alters the others."""
        maker = self.makers.get(name)
        if scratch := self.sequence.written(action, name):
            self.contents[scratch].rename(alter(scratch.table, action))
        elif maker and (made := maker.definition) and (made.like or made.query_at):
            new = alter(made.table, action)
            edges = (replace(e, target_column=new.get(e.target_column, e.target_column)) for e in maker.edges)
            kept = {"", *(column.name for column in made.table.columns)}
            maker.edges = [edge for edge in edges if edge.target_column in kept]

    def _resolve(self, action: Action, tree: exp.Expr, resolver: Resolver) -> None:
        if action.definition:
            self._create(action, action.definition.table, resolver.query(tree))
        elif action.kind is Kind.CHANGE:
            columns = self._target_columns(action, action.targets[0]) or []
            self._write(action, action.targets[0], resolver.change(tree, [column.name for column in columns]))
        else:
            targets, directories = iter(action.targets), iter(action.directories)
            for insert, relation in zip(inserts(tree), resolver.inserts(tree), strict=True):
                if inserted_table(insert):
                    target = next(targets)
                    self._write(action, target, self._by_position(action, target, relation))
                elif isinstance(insert.this, exp.Directory):
                    self._write_files(action, next(directories), relation)

    def _columns(self, name: str, scratch: Scratch | None) -> list[Column] | None:
        table = scratch.table if scratch else self.own.get(name)
        columns = table.columns if table else self.declared(name)
        return columns if any(not column.is_partition for column in columns) else None

    def _target_columns(self, action: Action, target: Target) -> list[Column] | None:
        return self._columns(target.table, self.sequence.written(action, target.table))

    def _read(self, action: Action, node: exp.Table) -> Relation:
        return self._relation(action, self.full_name(action.means(written_name(node)), action.database))

    def _relation(self, action: Action, name: str) -> Relation:
        action.reads.add(name)
        scratch = self.sequence.read(action, name)
        columns = self._columns(name, scratch)
        if not scratch:
            return Relation.of_table(name, columns)
        if any(each in self.partial or each.error for each in scratch.actions):
            self.partial.add(action)
        return self.contents[scratch].relation([column.name for column in columns or ()])

    def _copy(self, action: Action, definition: Definition) -> None:
        """LIKE takes the columns. A renamed scratch table brings its rows too, which makes it a load."""
        table = definition.table
        old = self.sequence.read(action, definition.like)
        table.columns = list(self._columns(definition.like, old) or ())
        if action.kind is Kind.RENAME and old:
            table.ddl, table.comment = old.table.ddl, old.table.comment
            table.file, table.line = action.place
            if any(each.loads for each in old.actions):
                action.targets[0].overwrite = True
                self._write(action, action.targets[0], self._relation(action, definition.like))

    def _create(self, action: Action, table: Table, relation: Relation) -> None:
        if relation.gaps:
            self.partial.add(action)
        if listed := [column.name for column in table.columns if not column.is_partition]:
            relation = relation.named([*listed, *(c.name for c in table.columns if c.is_partition)])
        elif not relation.gaps:
            keys = {column.name for column in table.columns}
            columns = [
                replace(self._described(each), is_partition=each.name in keys) for each in relation.fields
            ]
            table.columns = sorted(columns, key=lambda column: column.is_partition)
        self._write(action, action.targets[0], relation)

    def _described(self, output: Field) -> Column:
        """A column that is only handed on keeps its type and comment."""
        if len(output.columns) == 1:
            [(ref, site)] = output.columns.items()
            for column in self.declared(ref.table) if site is None else ():
                if column.name == ref.column == output.name:
                    return column
        return Column(output.name)

    def _by_position(self, action: Action, target: Target, relation: Relation) -> Relation:
        """The query's outputs under the names of the columns that they land in."""
        columns = self._target_columns(action, target)
        dynamic = [key for key, value in target.partition.items() if value is None]
        if target.columns:
            names = target.columns + [key for key in dynamic if key not in target.columns]
        elif columns:
            names = [column.name for column in columns if target.partition.get(column.name) is None]
        else:
            return self._without_ddl(action, target, relation, dynamic)
        declared = {column.name for column in columns or ()}
        for name in [*target.columns, *target.partition] if columns else ():
            if name not in declared:
                message = Message(
                    "{table} has no column {name}. Correct it or the DDL.", table=target.table, name=name
                )
                self.report(action, "unknown_column", message)
                plain = [column.name for column in columns or () if not column.is_partition]
                if target.columns or relation.gaps or len(relation.fields) != len(plain) + len(dynamic):
                    return Relation([], relation.conditions)
                # Only a partition key is misnamed, which leaves no doubt where the other values go.
                return Relation(relation.fields[: len(plain)], relation.conditions).named(plain)
        if relation.fitted(len(names)) is None:
            self._report_count(action, target, len(relation.fields), len(names))
            return Relation([], relation.conditions)
        if relation.gaps:
            self.partial.add(action)
        if unknown := [each.table for each in relation.gaps if each.table and is_named(each.table)]:
            self.report(action, "missing_ddl", no_ddl(unknown[0]))
        action.findings += misplaced_columns(target.table, relation.fitted(len(names)) or [], names)
        return relation.named(names)

    def _without_ddl(
        self, action: Action, target: Target, relation: Relation, dynamic: list[str]
    ) -> Relation:
        """For a table with no DDL: the last values fill its dynamic keys, and the rest go by position."""
        split = max(len(relation.fields) - len(dynamic), 0)
        keys = Relation(relation.fields[split:]).named(dynamic).fields
        if self.sequence.written(action, target.table):
            self.report(action, "missing_ddl", no_ddl(target.table))
            return Relation(keys, relation.conditions)
        if is_named(target.table):
            message = Message(
                "{table} has no DDL, so its columns go by position (_c0, _c1…), or by the query's name "
                "where a reader uses that name. Add its DDL to be sure.",
                table=target.table,
            )
            self.report(action, "missing_ddl", message)
        return Relation(
            self.positions.place(target.table, relation.fields[:split]) + keys, relation.conditions
        )

    def _write(self, action: Action, target: Target, relation: Relation) -> None:
        if scratch := self.sequence.written(action, target.table):
            if target.overwrite:
                self.contents[scratch].remove(target.partition)
            self.contents[scratch].add(target.partition, relation)
        elif is_named(target.table):
            action.edges += _edges(relation, target.table, Excerpt("", *action.place), action in self.partial)
            action.computed += _computed(relation, target, action, action in self.partial)

    def _write_files(self, action: Action, directory: OutputDirectory, relation: Relation) -> None:
        placed = Relation(numbered(relation.fields), relation.conditions)
        incomplete = bool(relation.gaps) or action in self.partial
        directory.edges = _edges(placed, "", Excerpt("", *action.place), incomplete)

    def _report_count(self, action: Action, target: Target, given: int, wanted: int) -> None:
        message = Message(
            "The insert gives {given} values, but {table} takes {wanted}. "
            "Hive matches them by position: correct the query or the DDL.",
            given=given,
            wanted=wanted,
            table=target.table,
        )
        self.report(action, "column_count", message)

    def _note_unnamed(self, action: Action, tables: list[str]) -> None:
        if any(unknowns.UNTRACED in table for table in tables):
            self.partial.add(action)
        if unknown := unknowns.names_in(" ".join(tables)):
            message = Message(
                "A table's name needs the value of {names}. Give it with --var.", names=", ".join(unknown)
            )
            self.report(action, "unresolved", message)


def _edges(relation: Relation, target: str, statement: Excerpt, partial: bool) -> list[Edge]:
    def edge(table: str, column: str, output: str, site: Site | None, **how: Any) -> Edge:
        text, file, line = site.quote() if site else statement
        kind = "direct" if output else "indirect"
        return Edge(table, column, target, output, kind, file, line, text, partial=partial, **how)

    outputs = [each for each in relation.fields if each.name != GAP]
    edges = [
        edge(
            *ref,
            each.name,
            site or each.site,
            copied=each.copied,
            counted=ref in each.counted,
            digest=each.formula.fingerprint,
            paths=tuple(sorted(each.formula.paths.get(ref, ()))),
        )
        for each in outputs
        for ref, site in each.columns.items()
    ]
    edges += [edge(*ref, "", site) for ref, site in relation.conditions.items() if is_column(ref)]
    shown = {each.source_table for each in edges}
    edges += [
        edge(*ref, "", None) for ref in relation.conditions if not ref.column and ref.table not in shown
    ]
    return [each for each in edges if is_named(each.source_table)]


def _computed(relation: Relation, target: Target, action: Action, partial: bool) -> Iterator[Edge]:
    """The counts of rows, and the values that come from no table. With `partial`, a source may be missing."""

    def value(source: str, column: str, text: str, file: str, line: int) -> Edge:
        kind = "count" if source else "date" if periods.PLACEHOLDER.search(text) else "constant"
        return Edge(source, "", target.table, column, kind, file, line, text)

    for each in (each for each in relation.fields if each.name != GAP):
        # A table that keeps its earlier rows also feeds itself.
        alone = not partial and all(ref.table in ("", target.table) for ref in each.sources)
        for ref, site in each.sources.items():
            if site and ((alone and ref == NO_TABLE) or (ref.column == ROWS and is_named(ref.table))):
                yield value(ref.table, each.name, site.quote().text, *site.innermost()[1:])
    for key, fixed in target.partition.items():
        if fixed is not None:
            yield value("", key, f"partition ({key}='{fixed}')", *action.place)
