"""A tree to SQL, by the forms in `syntax`.

sqlglot's own generator rewrites what it prints. This one keeps the order and the brackets that were typed, so
the server applies its own precedence.
"""

import re
from collections.abc import Iterable
from typing import Any

from sqlglot import exp

from lineage.messages import Message
from lineage.sql.excerpts import offset_of
from lineage.sql.names import double_quoted, quoted
from lineage.sql.trino import is_comma
from quality.guard import Refused
from quality.guard.syntax import FORMS

TYPED = "typed"  # in the `meta` of a type: its text

_MYSQL_CASTS = {"BIGINT": "SIGNED", "BIGINT UNSIGNED": "UNSIGNED", "TIMESTAMP": "DATETIME"}
_NEGATABLE = (exp.Is, exp.In, exp.Between, exp.Like, exp.ILike, exp.RegexpLike)
_NOTES = {"safe", "typed", "coalesce", "big_int"}  # arguments that sqlglot adds itself, which nobody typed
_FIELD = re.compile(r"\{(\w+)\}")
_NAME = re.compile(r"\w[\w %\x80-\uffff]*")
_LABEL = re.compile(r"(?!\*$)[^`\\$;]+")
_NUMBER = re.compile(r"[0-9]*\.?[0-9]*(e[-+]?[0-9]+)?([lsyd]|bd)?", re.I)
_WORDS = re.compile(
    r"\*|(year|quarter|month|mon|week|day|hour|minute|min|second|sec)s?|dayofweek|dow|doy|epoch|year_month"
    r"|year to month|day to second|day_of_(week|month|year)|year_of_week|yow|timezone_(hour|minute)",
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
        self.forms = FORMS[dialect]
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
            case exp.IntervalSpan():
                return _matching(_WORDS, node.sql())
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
        if (
            self.dialect != "trino"
            and isinstance(node, exp.Query)
            and args.get("limit")
            and args.get("offset")
        ):
            offset, count = self._text(args.pop("offset")), self._text(args["limit"].expression)
            args["limit"] = f"LIMIT {offset}, {count}"
        match node:
            case exp.Column() | exp.Table():
                parts = [args.pop(key, None) for key in ("catalog", "db", "table", "this")]
                args["name"] = ".".join(self._text(part) for part in parts if part)
            case exp.SetOperation():
                args["all"] = not args.pop("distinct", None)
            case exp.Join() if self.dialect == "trino":
                if node.method or node.kind not in ("", "INNER", "OUTER", "CROSS"):
                    raise cannot_hold(f"{node.method or node.kind} JOIN")
                args |= {"comma": is_comma(node), "join": not is_comma(node)}
            case exp.Group() if self.dialect == "trino":
                args["distinct"] = args.pop("all", None) is False
            case exp.Trim():
                args["position"] = args.get("position") or "BOTH"
            case exp.Lateral() if self.dialect == "trino":
                if args.get("view"):
                    raise Refused(
                        Message("Trino has no lateral view. Write: cross join unnest(items) t(item)")
                    )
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
        if self.dialect == "trino" and "$" in node.name:
            text = Message(
                "{name} is one of Trino's hidden columns or tables, which cannot be used.",
                name=node.name[:60],
            )
            raise Refused(text)
        # Hive would take a column's name for a regular expression if it had other characters.
        is_free = self.dialect == "trino" or (self.dialect == "hive" and _is_label(node))
        is_sound = node.name.isprintable() and not any(map(_has_a_twin, node.name))
        if not (is_sound and (_LABEL if is_free else _NAME).fullmatch(node.name)):
            raise Refused(
                Message("A name can hold only letters, digits and _, unlike {name}.", name=node.name[:60])
            )
        if self.dialect == "trino":
            return double_quoted(node.name)
        if self.dialect == "postgres":
            return f'"{node.name if node.quoted else node.name.lower()}"'
        return quoted(node.name)

    def _type(self, node: exp.DataType) -> str:
        if TYPED in node.meta:
            return node.meta[TYPED]
        _matching(_TYPES, node.sql())
        sql = node.sql(self.dialect)
        if self.dialect == "mysql":
            name, bracket, size = sql.partition("(")
            return _MYSQL_CASTS.get(name, name) + bracket + size
        return sql


def _is_label(name: exp.Identifier) -> bool:
    """Whether it names an output, or sorts by one."""
    return isinstance(name.parent, exp.Alias) or (
        isinstance(name.parent, exp.Column) and isinstance(name.parent.parent, exp.Ordered)
    )


def _has_a_twin(letter: str) -> bool:
    """To a server that ignores case as Java does, a long or dotless letter is also the plain one."""
    return len(letter.lower()) > 1 or (len(letter.upper()) == 1 and letter.upper().lower() != letter.lower())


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
