"""What one statement does. Only queries go to the parser; the rest have a few fixed shapes."""

import re
from contextlib import suppress
from dataclasses import dataclass, field
from enum import Enum, auto

from sqlglot import exp

from lineage.messages import Message
from lineage.model import Edge, Finding, Table
from lineage.sql import ddl, literals, names, unknowns
from lineage.sql.ddl import NAME, Definition
from lineage.sql.literals import QUOTED
from lineage.sql.parse import SqlParseError, unparsed
from lineage.sql.query import Query
from lineage.sql.source import Call, Source
from lineage.sql.split import without_comments

TEMPORARY_VIEWS = "temp_view"  # the pretend database of temporary views


class Kind(Enum):
    USE = auto()
    SETTING = auto()  # also ADD JAR: whatever changes the session for all that follows
    FUNCTION = auto()  # a temporary function or macro
    CREATE = auto()
    RENAME = auto()
    ALTER = auto()  # of columns, or of how the files are read
    DROP = auto()
    CLEAR = auto()  # TRUNCATE, or a DROP or RENAME of a partition
    MOVE = auto()  # SET LOCATION of a whole table
    INSERT = auto()
    LOAD = auto()
    ATTACH = auto()  # ADD PARTITION or MSCK
    CHANGE = auto()  # UPDATE, DELETE, MERGE or EXCHANGE PARTITION
    OTHER = auto()  # it changes no table


@dataclass(slots=True)
class Target:
    """A table that a statement acts on. Its name is as written until `graph.databases` completes it."""

    table: str
    partition: dict[str, str | None] = field(default_factory=dict)  # None for a dynamic key
    overwrite: bool = False
    columns: list[str] = field(default_factory=list)
    constant: dict[str, str] = field(
        default_factory=dict
    )  # the dynamic keys that have one value in every row

    @property
    def spec(self) -> dict[str, str | None]:
        """Each key's value, whether it is static or proved."""
        return {**self.partition, **self.constant}


@dataclass(slots=True)
class OutputDirectory:
    """What an insert puts into files. Its edges have no target table, and their columns are positions."""

    path: str
    local: bool
    edges: list[Edge] = field(default_factory=list)


@dataclass(slots=True, eq=False)
class Action:
    kind: Kind
    source: Source
    call: Call
    targets: list[Target] = field(default_factory=list)
    name: str = ""  # a database, setting or function; a load's path; or a table that rows leave
    value: str = ""  # of a setting; what an ALTER does
    definition: Definition | None = None
    query: Query | None = None
    error: Message | None = None  # why it could not be read; only the tables that it writes are known
    database: str = ""  # empty until something says which
    views: frozenset[str] = frozenset()  # the session's temporary views before it, as written: `.name`
    unknown_database: str = ""  # what its USE names, if that needs a variable that is not known
    reads: set[str] = field(default_factory=set)  # every table named, until it is traced; then those read
    edges: list[Edge] = field(default_factory=list)
    computed: list[Edge] = field(default_factory=list)  # as in `Repository`
    directories: list[OutputDirectory] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)  # what is wrong with this very statement

    @property
    def place(self) -> tuple[str, int]:
        return self.source.locate(0)

    @property
    def tables(self) -> set[str]:
        """Every table that it names."""
        like = [self.definition.like] if self.definition and self.definition.like else []
        return {*self.reads, *(target.table for target in self.targets), *like}

    def means(self, written: str) -> str:
        """The name as it resolves here.

        A temporary view hides an unqualified name, whatever USE came first.
        """
        return TEMPORARY_VIEWS + written if written in self.views else written

    @property
    def is_made_up(self) -> bool:
        """Whether it is a CREATE … AS that may only stand for a program's write."""
        return bool(self.call.lineage_only and self.definition and self.definition.query_at)

    @property
    def loads(self) -> bool:
        if self.definition:
            return self.definition.table.kind == "table" and (self.targets[0].overwrite or bool(self.error))
        return self.kind in (Kind.INSERT, Kind.LOAD, Kind.ATTACH, Kind.CHANGE)


def _shape(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern.replace(" ", r"\s+"), re.IGNORECASE | re.DOTALL)


_TABLE = rf"(?P<table>{NAME})"
_SPEC = rf"partition\s*\((?:{QUOTED}|[^()'\"`]|\([^()]*\))*\)"
_READING = r"tblproperties\b.*['\"](?:serialization\.|skip\.|timestamp\.formats|\w+\.delim)"
_SHAPES = [
    (Kind.USE, _shape(rf"use (?P<name>{NAME})")),
    (Kind.SETTING, _shape(r"set (?P<name>[^=\s]+)\s*=\s*(?P<value>.*)")),
    (Kind.SETTING, _shape(r"(?:add|delete) (?:jar|file|archive)s? [^\n]*|reset|set role \w+")),
    (Kind.SETTING, unknowns.PATTERN),  # an unknown statement: no later job of the session may run
    (Kind.FUNCTION, _shape(r"create (?:or replace )?temporary (?:function|macro) `?(?P<name>\w+).*")),
    (Kind.DROP, _shape(rf"drop (?:table|(?:materialized )?view) (?:if exists\s*)?{_TABLE}(?: purge)?")),
    (Kind.CLEAR, _shape(rf"truncate (?:table )?{_TABLE}\s*(?P<specs>{_SPEC})?")),
    (Kind.CLEAR, _shape(rf"alter table {_TABLE} drop (?:if exists )?(?P<specs>partition\b.*)")),
    (Kind.CLEAR, _shape(rf"alter table {_TABLE} (?P<specs>{_SPEC}\s*rename to {_SPEC})")),
    (Kind.MOVE, _shape(rf"alter table {_TABLE} set location\s*(?P<value>{QUOTED})")),
    (Kind.ATTACH, _shape(rf"alter table {_TABLE} add (?:if not exists )?(?P<specs>partition\b.*)")),
    (Kind.ATTACH, _shape(rf"alter table {_TABLE} (?P<specs>{_SPEC})\s*set location.*")),
    (Kind.ATTACH, _shape(rf"msck repair table {_TABLE}(?: \w+ partitions)?")),
    (Kind.ATTACH, _shape(rf"alter table {_TABLE} recover partitions")),
    (Kind.CHANGE, _shape(rf"alter table {_TABLE} exchange (?:{_SPEC}[\s,]*)+with table (?P<name>{NAME})")),
    (Kind.RENAME, _shape(rf"alter table (?P<name>{NAME}) rename to {_TABLE}")),
    (
        Kind.ALTER,
        _shape(rf"alter table {_TABLE} (?P<value>(?:(?:add|replace|rename|drop) columns?|change)\b.*)"),
    ),
    (
        Kind.ALTER,
        _shape(
            rf"alter table {_TABLE} (?P<value>set (?:(?:serde|serdeproperties|fileformat)\b|{_READING}).*)"
        ),
    ),
    (
        Kind.LOAD,
        _shape(
            rf"load data (?P<value>local )?inpath\s*(?P<path>{QUOTED})\s*(?P<overwrite>overwrite )?"
            rf"into table {_TABLE}\s*(?P<specs>{_SPEC})?"
        ),
    ),
]
_QUERY = _shape(
    r"(?:insert|update|delete|merge)\b|(?:with|from)\b.*\binsert\b|with\b.*\)\s*(?:update|delete|merge)\s"
)
_CACHE = _shape(rf"cache (?:lazy )?table {_TABLE} (?:options\s*\([^()]*\)\s*)?(?:as\b\s*)?(?=\(|select|with)")
_IMPORT = _shape(rf"import (?:external )?table {_TABLE}")
_HARMLESS = _shape(
    r"[\s(]*(?:select|with|from)\b|!|alter (?:table|view|materialized view|database|schema|index)\b"
    r"|(?:show|desc|describe|explain|analyze|refresh|grant|revoke|dfs|list|reload|cache|uncache|clear|export"
    r"|exit|quit|commit|lock|unlock|msck|set)\b|call [\w.`]*\bsystem`?\."
    r"|(?:create|drop) (?:temporary )?(?:database|schema|function|macro|role|index)\b"
)
_WRITTEN = _shape(rf"\binsert (?:into|overwrite) (?:table )?(?!(?:local )?directory\b){_TABLE}")
_LAST_COMMA = re.compile(r",(?=\s*\))")
_KEY = _shape(rf"`?(?P<key>\w+)`?\s*(?:(?P<sign>[<>!]?=|<>?|>)\s*(?P<value>{QUOTED}|[^,]+))?")


def read_action(source: Source, call: Call) -> Action:
    """Raises SqlError if the statement cannot be read."""
    code = without_comments(source.text)
    for kind, shape in _SHAPES:
        if match := shape.fullmatch(code):
            return _from_shape(kind, match.groupdict(""), source, call)
    if ddl.CREATE.match(code):
        return _create(ddl.read_definition(source.text, ""), source, call)
    if match := _CACHE.match(code):
        table = Table(names.qualify(match["table"], ""), "view")
        return _create(Definition(table, temporary=True, query_at=match.end()), source, call)
    if _QUERY.match(code):
        return _query(source, call)
    if match := _IMPORT.match(code):
        error = Message("Tierline does not run IMPORT, or follow its rows.")
        return Action(Kind.INSERT, source, call, [Target(names.qualify(match["table"], ""))], error=error)
    if _HARMLESS.match(code):
        return Action(Kind.OTHER, source, call)
    raise unparsed(code, 0)


def broken_action(source: Source, call: Call, error: Message) -> Action:
    """A statement that cannot be read still shows which tables it was meant to load."""
    code = without_comments(source.text)
    targets = [Target(names.qualify(match["table"], "")) for match in _WRITTEN.finditer(code)]
    if (
        (head := ddl.CREATE.match(code))
        and head["kind"].lower() == "table"
        and re.search(r"(?i)\bselect\b", code)
    ):
        table = Table(names.qualify(head["name"], ""))
        definition = Definition(table, "temp" in head["options"].lower())
        return Action(Kind.CREATE, source, call, [Target(table.name)], definition=definition, error=error)
    if head and (mended := _LAST_COMMA.sub(" ", code)) != code:
        with suppress(SqlParseError):  # the columns are certain, though Hive refuses the comma
            return _create(ddl.read_definition(mended, ""), source, call)
    return Action(Kind.INSERT if targets else Kind.OTHER, source, call, targets, error=error)


def written_name(table: exp.Table) -> str:
    """`database.table` in lower case, or `.table` where no database is written."""
    return names.lower(f"{table.db}.{table.name}")


def _from_shape(kind: Kind, parts: dict[str, str], source: Source, call: Call) -> Action:
    action = Action(kind, source, call, name=parts.get("name", ""), value=parts.get("value", ""))
    if "table" in parts:
        table = names.qualify(parts["table"], "")
        specs = [_partition(spec) for spec in re.findall(_SPEC, parts.get("specs", ""), re.I | re.S)]
        action.targets = [Target(table, spec, bool(parts.get("overwrite"))) for spec in specs or [{}]]
    if kind is Kind.LOAD:
        action.name = literals.unquote(parts["path"])
    elif kind is Kind.CHANGE:
        action.name = names.qualify(action.name, "")
        action.reads = {action.name}
    elif kind is Kind.RENAME:
        action.name = names.qualify(action.name, "")
        action.definition = Definition(Table(action.targets[0].table), like=action.name)
    return action


def _partition(spec: str) -> dict[str, str | None]:
    """`partition (a = 'x', b, c < 1)` as {"a": "x", "b": None, "c": None}."""
    return {
        key["key"].lower(): key["value"].strip().strip("'\"") if key["sign"] == "=" else None
        for key in _KEY.finditer(spec, spec.index("(") + 1, len(spec) - 1)
    }


def _create(definition: Definition, source: Source, call: Call) -> Action:
    table = definition.table
    table.file, table.line = source.locate(0)
    action = Action(Kind.CREATE, source, call, [Target(table.name)], definition=definition)
    if definition.query_at:
        action.targets[0].overwrite = True
        try:
            _parse(action, source.slice(definition.query_at, len(source.text)))
        except SqlParseError as error:
            raise SqlParseError(error.message, error.offset + definition.query_at) from error
    return action


def _query(source: Source, call: Call) -> Action:
    action = Action(Kind.INSERT, source, call)
    tree = _parse(action, source)
    if isinstance(tree, exp.Update | exp.Delete | exp.Merge) and isinstance(tree.this, exp.Table):
        action.kind, action.targets = Kind.CHANGE, [Target(written_name(tree.this))]
    elif isinstance(tree, exp.Insert | exp.MultitableInserts):
        if not all(insert.expression or insert.args.get("source") for insert in inserts(tree)):
            raise SqlParseError(Message("The insert has no query or values."))
        action.targets = [target for insert in inserts(tree) if (target := _target(insert))]
        folders = (insert.this for insert in inserts(tree) if isinstance(insert.this, exp.Directory))
        action.directories = [OutputDirectory(each.name, bool(each.args.get("local"))) for each in folders]
    else:
        action.kind, action.query = Kind.OTHER, None
    return action


def _parse(action: Action, source: Source) -> exp.Expr:
    action.query = Query.read(source, action.call.client)
    nodes = list(action.query.tree.find_all(exp.Table, exp.CTE))
    ctes = {f".{node.alias.lower()}" for node in nodes if isinstance(node, exp.CTE)}
    action.reads = {written_name(node) for node in nodes if isinstance(node, exp.Table)} - ctes
    return action.query.tree


def inserts(tree: exp.Expr) -> list[exp.Expr]:
    return tree.expressions if isinstance(tree, exp.MultitableInserts) else [tree]


def inserted_table(insert: exp.Expr) -> exp.Table | None:
    """None for an insert into a directory."""
    table = insert.this.this if isinstance(insert.this, exp.Schema) else insert.this
    return table if isinstance(table, exp.Table) else None


def _target(insert: exp.Expr) -> Target | None:
    if (table := inserted_table(insert)) is None:
        return None
    target = Target(written_name(table), overwrite=bool(insert.args.get("overwrite")))
    if isinstance(insert.this, exp.Schema):
        target.columns = [column.name.lower() for column in insert.this.expressions]
    elif insert.args.get("by_name") and isinstance(insert.expression, exp.Query):
        target.columns = [name.lower() for name in insert.expression.named_selects]
    spec = table.args.get("partition") or insert.args.get("partition")
    for key in spec.expressions if spec else ():
        if isinstance(key, exp.EQ):
            value = key.expression
            plain = isinstance(value, exp.Literal | exp.Column)
            target.partition[key.this.name.lower()] = value.name if plain else value.sql("hive")
        else:
            target.partition[key.name.lower()] = None
    return target
