"""A tree to SQL. It is also the list of allowed syntax: what has no form here is refused.

sqlglot's own generator rewrites what it prints. This one keeps the order and the brackets that were typed, so
the server applies its own precedence.
"""

import re
from collections.abc import Iterable
from typing import Any

from sqlglot import exp

from lineage.messages import Message
from lineage.sql.excerpts import offset_of
from quality.guard import Refused

CALL = "\u2063"  # after a function's name while parsing

_OPERATORS = {
    **{exp.Add: "+", exp.Sub: "-", exp.Mul: "*", exp.Div: "/", exp.Mod: "%", exp.IntDiv: "DIV"},
    **{exp.EQ: "=", exp.NEQ: "<>", exp.GT: ">", exp.GTE: ">=", exp.LT: "<", exp.LTE: "<="},
    **{exp.BitwiseAnd: "&", exp.BitwiseOr: "|", exp.BitwiseXor: "^", exp.DPipe: "||"},
    **{exp.And: "AND", exp.Or: "OR", exp.Escape: "ESCAPE"},
}
_ENDING = "{order};{cluster};{distribute};{sort};{limit}"
_AROUND = "{alias};{joins}"
_SETS = {exp.Union: "UNION", exp.Intersect: "INTERSECT", exp.Except: "EXCEPT"}
# Parts are divided by `;`. One is left out when the argument that it names is absent or false.
_FORMS: dict[type[exp.Expr], str] = {
    **{kind: f"{{this}} {sign} {{expression}}" for kind, sign in _OPERATORS.items()},
    **{
        kind: f"{{with_}};{{this}} {word};{{all}}ALL;{{expression}};{_ENDING}" for kind, word in _SETS.items()
    },
    exp.Select: "{with_};SELECT;{distinct};{expressions};{from_};{joins};{where};{group};{having};"
    "WINDOW {windows};" + _ENDING,
    exp.With: "WITH {expressions}",
    exp.CTE: "{alias} AS ({this})",
    exp.Subquery: f"{{with_}};({{this}});{_AROUND};{_ENDING}",
    exp.From: "FROM {this}",
    exp.Table: "{name};" + _AROUND,
    exp.TableAlias: "{this};({columns})",
    exp.Join: "{method};{side};{kind};JOIN {this};ON {on};USING ({using})",
    exp.Lateral: "LATERAL VIEW;{outer}OUTER;{this};{view};AS {columns}",
    exp.Where: "WHERE {this}",
    exp.Group: "GROUP BY;{expressions};WITH {rollup};WITH {cube};{grouping_sets}",
    exp.Rollup: "ROLLUP;({expressions})",
    exp.Cube: "CUBE;({expressions})",
    exp.GroupingSets: "GROUPING SETS ({expressions})",
    exp.Having: "HAVING {this}",
    exp.Order: "ORDER BY {expressions}",
    exp.Sort: "SORT BY {expressions}",
    exp.Cluster: "CLUSTER BY {expressions}",
    exp.Distribute: "DISTRIBUTE BY {expressions}",
    exp.Ordered: "{this};{desc}DESC;NULLS {nulls}",
    exp.Limit: "LIMIT {expression}",
    exp.Offset: "{expression}",
    exp.Window: "{this} {over};{named};{open}(;{alias};PARTITION BY {partition_by};{order};{spec};{open})",
    exp.WindowSpec: "{kind};{between}BETWEEN;{start};{start_side};AND {end};{end_side}",
    exp.Distinct: "DISTINCT;{expressions}",
    exp.IgnoreNulls: "{this} IGNORE NULLS",
    exp.Alias: "{this} AS {alias}",
    exp.Aliases: "{this} AS ({expressions})",
    exp.Column: "{name}",
    exp.Dot: "{this}.{expression}",
    exp.Bracket: "{this}[{expressions}]",
    exp.Star: "*",
    exp.Paren: "({this})",
    exp.Tuple: "(;{expressions};)",
    exp.Anonymous: "{this}(;{expressions};)",
    exp.Concat: "concat({expressions})",  # strings side by side
    exp.Extract: "EXTRACT({this} FROM {expression})",
    exp.Cast: "CAST({this} AS {to})",
    exp.TryCast: "CAST({this} AS {to})",  # as Hive's CAST is parsed
    exp.Interval: "INTERVAL {this};{unit}",
    exp.AtTimeZone: "{this} AT TIME ZONE {zone}",
    exp.Case: "CASE;{this};{ifs};ELSE {default};END",
    exp.If: "WHEN {this} THEN {true}",
    exp.Not: "NOT {this}",
    exp.Neg: "- {this}",
    exp.BitwiseNot: "~ {this}",
    exp.Exists: "EXISTS ({this})",
    exp.NullSafeEQ: "{this} <=> {expression}",
    exp.NullSafeNEQ: "{this} IS DISTINCT FROM {expression}",
    exp.Is: "{this} IS;{negate}NOT;{expression}",
    exp.In: "{this};{negate}NOT;IN;({expressions});{query}",
    exp.Between: "{this};{negate}NOT;BETWEEN {low} AND {high}",
    exp.Like: "{this};{negate}NOT;LIKE {expression}",
    exp.ILike: "{this};{negate}NOT;ILIKE {expression}",
    exp.RegexpLike: "{this};{negate}NOT;RLIKE {expression}",
    exp.Null: "NULL",
    exp.CurrentDate: "CURRENT_DATE",
    exp.CurrentTimestamp: "CURRENT_TIMESTAMP",
}
_POSTGRESQL_FORMS = _FORMS | {
    exp.NullSafeEQ: "{this} IS NOT DISTINCT FROM {expression}",
    exp.RegexpLike: "{this};{negate}!~;{plain}~;{expression}",
    exp.BitwiseXor: "{this} # {expression}",
}
_MYSQL_CASTS = {"BIGINT": "SIGNED", "BIGINT UNSIGNED": "UNSIGNED", "TIMESTAMP": "DATETIME"}
_NEGATABLE = (exp.Is, exp.In, exp.Between, exp.Like, exp.ILike, exp.RegexpLike)
_NOTES = {"safe", "typed", "coalesce", "big_int"}  # what sqlglot notes of the dialect, and nobody typed
_FIELD = re.compile(r"\{(\w+)\}")
_NAME = re.compile(r"\w[\w ]*")
_NUMBER = re.compile(r"[0-9]*\.?[0-9]*(e[-+]?[0-9]+)?([lsyd]|bd)?", re.I)
_WORDS = re.compile(
    r"\*|(year|quarter|month|mon|week|day|hour|minute|min|second|sec)s?|dayofweek|dow|doy|epoch|year_month"
    r"|year to month|day to second",
    re.I,
)
_TYPES = re.compile(
    r"((tiny|small|big|u|ubig)?int|float|double|decimal|boolean|(var)?char|text|(var)?binary"
    r"|date|time|datetime|timestamp(tz)?)(\(\d+(, \d+)?\))?",
    re.I,
)


def write(tree: exp.Expr, dialect: str = "hive") -> str:
    writer = _Writer(dialect)
    # Children first, in a loop, since a chain of ORs is as deep as it is long.
    for node in reversed(list(tree.bfs(prune=lambda node: isinstance(node, exp.DataType)))):
        writer.written[id(node)] = writer.node(node)
    return writer.written[id(tree)]


def cannot_hold(text: str) -> Refused:
    return Refused(Message("The SQL cannot hold {text}.", text=text[:60]))


class _Writer:
    def __init__(self, dialect: str) -> None:
        self.dialect = dialect
        self.forms = _POSTGRESQL_FORMS if dialect == "postgres" else _FORMS
        self.written: dict[int, str] = {}

    def node(self, node: exp.Expr) -> str:
        match node:
            case exp.Identifier():
                return self._name(node)
            case exp.Literal() if node.is_string:
                return f"'{node.name}'"  # `statements` left its escapes in
            case exp.Literal() | exp.Var():
                return _matching(_NUMBER if isinstance(node, exp.Literal) else _WORDS, node.name)
            case exp.Boolean():
                return "TRUE" if node.this else "FALSE"
            case exp.DataType():
                return self._type(node)
            case exp.Not() if _takes_not(node.this):
                return self.written[id(node.this)]
        if type(node) not in self.forms:
            raise cannot_hold(node.sql_name() if isinstance(node, exp.Func) else node.key.upper())
        form = self.forms[type(node)]
        args = {key: value for key, value in self._args(node).items() if value and key not in _NOTES}
        if unknown := args.keys() - {*_FIELD.findall(form), "plain"}:
            raise cannot_hold(f"{node.key} … {min(unknown).strip('_')}".upper())
        texts = {
            key: self._text(value, " " if key in ("joins", "ifs") else ", ") for key, value in args.items()
        }
        parts = (part for part in form.split(";") if texts.keys() >= set(_FIELD.findall(part)))
        return _joined(part.format_map(texts) for part in parts)

    def _args(self, node: exp.Expr) -> dict[str, Any]:
        """The node's arguments, as its form names them."""
        args = dict(node.args)
        if laterals := args.pop("laterals", None):
            args["joins"] = sorted([*laterals, *(args.get("joins") or ())], key=offset_of)
        if isinstance(node, exp.Query) and args.get("limit") and args.get("offset"):
            offset, count = self._text(args.pop("offset")), self._text(args["limit"].expression)
            args["limit"] = f"LIMIT {offset}, {count}"
        match node:
            case exp.Column() | exp.Table():
                parts = [args.pop(key, None) for key in ("catalog", "db", "table", "this")]
                args["name"] = ".".join(self._text(part) for part in parts if part)
            case exp.SetOperation():
                args["all"] = not args.pop("distinct", None)
            case exp.Lateral():
                alias = args.pop("alias", None)
                if not (args.get("view") and alias and alias.this and alias.columns):
                    raise Refused(Message("Write a lateral view as: lateral view explode(items) t as item"))
                args |= {"view": alias.this, "columns": alias.columns}
            case exp.Ordered():
                if (first := args.pop("nulls_first", None)) is not None:
                    args["nulls"] = "FIRST" if first else "LAST"
            case exp.Window():
                args["over"] = "OVER" if args.get("over") else "AS"
                args["open"] = not args.get("alias") or any(map(args.get, ("partition_by", "order", "spec")))
                args["named"] = None if args["open"] else args.pop("alias")
            case exp.WindowSpec():
                args["between"] = bool(args.get("end"))
            case exp.Interval() if self.dialect == "postgres" and node.this.is_string and node.unit:
                args = {"this": f"'{node.this.name} {self._text(node.unit)}'"}
            case _ if isinstance(node, _NEGATABLE):
                args["negate"] = args.get("negate") or (isinstance(node.parent, exp.Not) and _takes_not(node))
                args["plain"] = not args["negate"]
        return args

    def _text(self, value: Any, between: str = ", ") -> str:
        if isinstance(value, list):
            return between.join(map(self._text, value))
        if isinstance(value, exp.Expr):
            return self.written[id(value)]
        return "" if value is True else value

    def _name(self, node: exp.Identifier) -> str:
        if not _NAME.fullmatch(node.name):  # Hive would take others for a regular expression
            raise Refused(
                Message("A name can hold only letters, digits and _, unlike {name}.", name=node.name[:60])
            )
        if self.dialect == "postgres":
            return f'"{node.name if node.quoted else node.name.lower()}"'
        return f"`{node.name}`"

    def _type(self, node: exp.DataType) -> str:
        _matching(_TYPES, node.sql())
        sql = node.sql(self.dialect)
        if self.dialect == "mysql":
            name, bracket, size = sql.partition("(")
            return _MYSQL_CASTS.get(name, name) + bracket + size
        return sql


def _joined(parts: Iterable[str]) -> str:
    text = ""
    for part in parts:
        text += part if not text or text.endswith("(") or part == ")" else f" {part}"
    return text


def _takes_not(node: exp.Expr) -> bool:
    """`a NOT IN (…)` is parsed as `NOT a IN (…)`, which would bind differently beside `=`."""
    return isinstance(node, _NEGATABLE) and not node.args.get("negate")


def _matching(pattern: re.Pattern[str], text: str) -> str:
    if not pattern.fullmatch(text):
        raise cannot_hold(text)
    return text
