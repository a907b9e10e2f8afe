"""A rule's `where` or `must`: one boolean expression over the table's own columns, and nothing more.

What is sent to the warehouse is the user's own text, token for token, so that it means what it means in Hive.
"""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence

from sqlglot import exp

from lineage.messages import InputError, Message
from lineage.sql.literals import STRING
from lineage.sql.names import quoted, unquoted
from lineage.sql.parse import parse
from quality.expressions.functions import FUNCTIONS, KEYWORDS

MAX_LENGTH = 10_000
MAX_DEPTH = 20
TOKEN = re.compile(
    rf"""(?P<space>\s+|--[^\r\n]*|/\*.*?\*/)
      | (?P<string>{STRING})
      | (?P<word>(?![rR]['"])\w+|`\w+`)  # Spark would end r'\' where Hive does not
      | (?P<position>\$[0-9]{{1,4}}(?!\w))
      | (?P<mark>/(?!\*)|[-+*%=<>!&|^~.,()\[\]])""",
    re.VERBOSE | re.DOTALL,
)
NOT_SUMMABLE = re.compile(r"boolean|date|timestamp|binary|array|map|struct|uniontype", re.IGNORECASE)
ARITHMETIC = (exp.Add, exp.Sub, exp.Mul, exp.Div, exp.Mod, exp.Neg, exp.DPipe)


def to_sql(text: str, positions: Sequence[str] = ()) -> str:
    """The condition in brackets, without its comments, and with `$1`, `$2`… replaced by the columns."""
    sql = spelled(text, positions)
    check_calls(text)
    return sql


def check(text: str, positions: Sequence[str] = (), types: Mapping[str, str] | None = None) -> None:
    """Refuse what is not a condition. `types` has the table's columns, where they are known."""
    tree = parse(spelled(text, positions))
    if tree.find(exp.Query, exp.Table):
        raise InputError(Message("A condition cannot hold a subquery."))
    if tree.find(exp.AggFunc, exp.Window, exp.Star):
        raise InputError(Message("A condition is about one row, so it cannot aggregate."))
    check_calls(text)
    for column in tree.find_all(exp.Column):
        check_column(column.parts[0].name.lower(), types)  # any further parts are a struct's fields
    if not _may_be_boolean(tree, types or {}):
        raise InputError(Message("A condition must be true or false, as in: amount >= 0"))


def columns_in(text: str, positions: Sequence[str], known: Collection[str]) -> set[str]:
    """The columns that a condition may read.

    Any word that names a `known` column counts, however it parses.
    """
    sql = spelled(text, positions)
    words = {unquoted(token) for token in (match["word"] or "" for match in TOKEN.finditer(sql))}
    return {column.parts[0].name.lower() for column in parse(sql).find_all(exp.Column)} | (words & set(known))


def references(text: str, positions: Sequence[str]) -> list[str]:
    """Each column that the condition reads, as SQL. A struct's field or a map's entry counts as one."""
    found = []
    for column in parse(spelled(text, positions)).find_all(exp.Column):
        sql, node = ".".join(quoted(part.name.lower()) for part in column.parts), column.parent
        is_entry = isinstance(node, exp.Bracket) and node.this is column
        found.append(node.sql("hive", identify=True) if node and is_entry else sql)
    return found


def check_column(name: str, types: Mapping[str, str] | None) -> None:
    if types is not None and name not in types:
        raise InputError(Message("The table has no column {name}.", name=name))


def check_summable(name: str, types: Mapping[str, str] | None) -> None:
    check_column(name, types)
    if types and NOT_SUMMABLE.match(types[name]):
        raise InputError(Message("{name} is of type {type}, which has no sum.", name=name, type=types[name]))


def spelled(text: str, positions: Sequence[str]) -> str:
    """As `to_sql`, whatever functions it calls."""
    if len(text) > MAX_LENGTH:
        raise InputError(Message("A condition can have at most {limit} characters.", limit=MAX_LENGTH))
    if "${" in text:
        raise InputError(Message("A condition cannot hold {text}.", text="${…}"))
    pieces = []
    for kind, token in tokens(text):
        pieces.append(" " if kind == "space" else _column(token, positions) if kind == "position" else token)
    return f"({''.join(pieces).strip()})"


def check_calls(text: str, also: Collection[str] = ()) -> None:
    """Refuse calls of other than built-in functions.

    It reads the raw tokens, so no spelling can fool a parser.
    """
    sent = [("mark", ""), *((kind, token.lower()) for kind, token in tokens(text) if kind != "space")]
    for (_, before), (kind, name), (_, after) in zip(sent, sent[1:], sent[2:], strict=False):
        known = name in KEYWORDS or name.strip("`") in FUNCTIONS or name.strip("`") in also
        if after == "(" and kind != "mark" and (before == "." or not known):
            message = Message(
                "{name} is not one of Hive's own functions of a row, so it may reach outside the table.",
                name=name.strip("`"),
            )
            raise InputError(message)


def tokens(text: str) -> Iterator[tuple[str, str]]:
    at, depth = 0, 0
    while at < len(text):
        match = TOKEN.match(text, at)
        if not match and text[at] in "'\"/":
            raise InputError(Message("A quote or comment is not closed."))
        if not match:
            raise InputError(Message("A condition cannot hold {text}.", text=text[at]))
        kind, token, at = str(match.lastgroup), match.group(), match.end()
        depth += (token == "(") - (token == ")")
        if depth < 0:
            break
        if depth > MAX_DEPTH:
            raise InputError(Message("Brackets can nest at most {limit} deep.", limit=MAX_DEPTH))
        yield kind, token
    if depth:
        raise InputError(Message("The brackets do not match."))


def _column(token: str, positions: Sequence[str]) -> str:
    number = int(token[1:])
    if not 1 <= number <= len(positions):
        raise InputError(
            Message(
                "{position} stands for no column: {count} are listed.", position=token, count=len(positions)
            )
        )
    return quoted(positions[number - 1])


def _may_be_boolean(tree: exp.Expr, types: Mapping[str, str]) -> bool:
    """False only if the expression is clearly not boolean. A function's result is left to the warehouse."""
    joins = (exp.Paren, exp.Not, exp.And, exp.Or)
    for node in tree.walk(prune=lambda node: not isinstance(node, joins)):
        if isinstance(node, (exp.Literal, exp.Tuple, exp.Alias, *ARITHMETIC)):
            return False
        bare_column = isinstance(node, exp.Column) and not node.table
        if bare_column and types.get(node.name.lower(), "").lower() not in ("", "boolean"):
            return False
    return True
