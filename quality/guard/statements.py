"""Text to a tree in which calls, strings and numbers are as they were typed.

Left to itself, sqlglot renames functions, reorders their arguments and reads escapes in its own way.
"""

import re
from collections.abc import Collection
from itertools import groupby, pairwise

from sqlglot import exp
from sqlglot.dialects import Dialect
from sqlglot.errors import SqlglotError
from sqlglot.tokens import Token, TokenType

from lineage.messages import Message
from lineage.sql.arguments import BUILDER_ERRORS
from lineage.sql.parse import SqlError, parse_tokens, unparsed
from lineage.sql.respelling import kinds
from quality.functions import QUERY_FUNCTIONS, SOURCE_FUNCTIONS
from quality.guard import Refused
from quality.guard.writer import CALL, cannot_hold, write

MAX_LENGTH = 20_000
MAX_DEPTH = 30
MAX_NEGATIONS = 200  # each NOT can take the parser a level deeper, with no bracket

_OPENING, _CLOSING = kinds("L_PAREN L_BRACKET CASE"), kinds("R_PAREN R_BRACKET")
_PREFIXES = kinds("NOT DASH PLUS TILDE INTERVAL")
_FOREIGN = kinds("ARROW DARROW FARROW COLON COLON_EQ L_BRACE PARAMETER PLACEHOLDER TABLE_SAMPLE")
_NAMES = kinds("VAR IDENTIFIER")
_TESTS = (exp.Predicate, exp.RegexpLike)
_OWN_SYNTAX = {"cast", "extract"}
_STRING = re.compile(r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\"""", re.S)
_BARE_DATE = re.compile(r"(19|20)\d\d(-[01]\d(-[0-3]\d)?|/[01]\d/[0-3]\d)\b")
_ESCAPES = {"'": r"\'", "\n": r"\n", "\r": r"\r", "\\\n": r"\n", "\\\r": r"\r"}


def check_syntax(sql: str) -> None:
    """Refuses what no catalog could make a query of."""
    write(select(sql))


def select(sql: str) -> exp.Query:
    tree = parse(sql)
    if not isinstance(tree, exp.Query):
        raise Refused(Message("A query must be one SELECT."))
    _check_brackets(tree)
    return tree


def parse(sql: str, dialect: str = "hive", max_length: int = MAX_LENGTH) -> exp.Expr:
    if len(sql) > max_length:
        raise Refused(Message("The SQL can have at most {limit} characters.", limit=max_length))
    for text in ("${", "\0", CALL):
        if text in sql:
            raise cannot_hold("${…}" if text == "${" else ascii(text))
    functions = QUERY_FUNCTIONS if dialect == "hive" else SOURCE_FUNCTIONS[dialect]
    try:
        tokens = _tokens(sql, dialect)
        _mark_calls(tokens, functions)
        tree = _parse_hive(tokens, sql) if dialect == "hive" else _parse_source(tokens, sql, dialect)
    except SqlError as error:
        raise Refused(error.message) from None
    for node in list(tree.find_all(exp.Anonymous, exp.Identifier)):
        _unmark(node, functions)
    for exists in list(tree.find_all(exp.Exists)):
        _drop_star(exists.this)
    return tree


def _tokens(sql: str, dialect: str) -> list[Token]:
    try:
        found = Dialect.get_or_raise(dialect).tokenize(sql)
    except SqlglotError:
        raise Refused(Message("The SQL has a quote or comment that is never closed.")) from None
    # `1.5BD` comes as three tokens in one place, which would make it a cast that rounds.
    tokens = [next(same) for _, same in groupby(found, lambda token: (token.start, token.end))]
    _check_nesting(tokens)
    for token in tokens:
        kind, typed = token.token_type, sql[token.start : token.end + 1]
        if kind is TokenType.HINT or any(comment.startswith(("+", "!", "M!")) for comment in token.comments):
            raise Refused(Message("The SQL cannot hold a hint. Remove it."))
        if kind in _FOREIGN:
            raise cannot_hold(typed)
        token.comments = ["typed"] if kind is TokenType.L_PAREN else []  # for `_check_brackets`
        if kind is TokenType.NUMBER:
            if sql[token.end + 1 : token.end + 2].isalpha():  # `0x1F` would be 0, with an alias
                raise unparsed(sql, token.start)
            if date := _BARE_DATE.match(sql, token.start):
                raise Refused(Message("Put the date {date} in quotes, or it is arithmetic.", date=date[0]))
            token.text = typed
        elif kind is TokenType.STRING:
            token.text = _hive_string(typed) if dialect == "hive" else _source_string(token.text, typed)
    if dialect == "hive":
        for token, after in pairwise(tokens):  # sqlglot drops the length
            if token.token_type in kinds("CHAR VARCHAR") and after.token_type is TokenType.L_PAREN:
                raise Refused(Message("Cast to string, and use substr to cut it to a length."))
    return tokens


def _hive_string(typed: str) -> str:
    """What goes between single quotes, on one line. Spark can be set to take double quotes for a name."""
    if not _STRING.fullmatch(typed):
        raise cannot_hold(typed)
    return re.sub(r"\\.|['\n\r]", lambda found: _ESCAPES.get(found[0], found[0]), typed[1:-1], flags=re.S)


def _source_string(value: str, typed: str) -> str:
    if "\\" in typed:  # where the string ends would depend on the server's settings
        raise cannot_hold("\\")
    return value.replace("'", "''")


def _check_nesting(tokens: list[Token]) -> None:
    """The compiled parser recurses on the machine's stack, which Python does not guard."""
    opened: list[TokenType] = []
    before = None
    prefixes = negations = 0
    for kind in (token.token_type for token in tokens):
        if kind in _OPENING:
            opened.append(kind)
        elif opened and (kind in _CLOSING or (kind is TokenType.END and opened[-1] is TokenType.CASE)):
            opened.pop()
        repeated, before = before is kind and kind not in _CLOSING, kind
        prefixes = prefixes + 1 if kind in _PREFIXES or repeated else 0
        negations += kind is TokenType.NOT
        if max(len(opened), prefixes) > MAX_DEPTH or negations > MAX_NEGATIONS:
            raise Refused(Message("The SQL is nested too deeply to read."))


def _mark_calls(tokens: list[Token], functions: Collection[str]) -> None:
    """sqlglot knows no function by a marked name, so it keeps the call as it is."""
    for before, (token, after) in zip([None, *tokens], pairwise(tokens), strict=False):
        name = token.text.lower()
        if after.token_type is not TokenType.L_PAREN or token.token_type is TokenType.STRING:
            continue
        if name == "transform":
            raise cannot_hold("TRANSFORM")
        if name not in _OWN_SYNTAX and (token.token_type in _NAMES or name in functions):
            if before and before.token_type is TokenType.DOT and name in functions:
                name = f"{before.text}{name}"  # a database's function, not the built-in one
            token.token_type, token.text = TokenType.VAR, name + CALL


def _unmark(node: exp.Expr, functions: Collection[str]) -> None:
    name = node.name.removesuffix(CALL)
    if isinstance(node, exp.Anonymous) and name not in functions:
        raise Refused(Message("{name} is not on the list of allowed functions.", name=name))
    node.set("this", name)
    if name == "count" and node.expressions == [exp.Star()]:  # which uses no column
        node.set("expressions", [exp.Var(this="*")])


def _drop_star(query: exp.Expr) -> None:
    """`exists (select * …)` uses no column, so a sensitive one in its table does not matter."""
    clauses = {name for name, value in query.args.items() if value}
    is_plain = clauses <= {"expressions", "from_", "joins", "laterals", "where"}
    if is_plain and query.expressions == [exp.Star()]:
        query.set("expressions", [exp.Literal.number(1)])


def _check_brackets(tree: exp.Expr) -> None:
    """Hive 2 reads `a = b is null` as `a = (b is null)`. Later versions and sqlglot read it the other way."""
    for test in tree.find_all(*_TESTS):
        for operand in (test.args.get("this"), test.args.get("expression")):
            if isinstance(operand, exp.Paren) and not operand.comments:  # sqlglot added it
                operand = operand.this
            if isinstance(operand, (*_TESTS, exp.Not)) and not isinstance(operand, exp.SubqueryPredicate):
                raise Refused(
                    Message(
                        "Warehouses differ on which of two comparisons comes first. "
                        "Put one in brackets, as in: a = (b is null)"
                    )
                )


def _parse_hive(tokens: list[Token], sql: str) -> exp.Expr:
    """A sort key keeps `nulls_first` only if it was typed, since the default differs by version.

    sqlglot fills in a default. The keys that change when FIRST and LAST are swapped are the typed ones.
    """
    swapped = [
        Token(each.token_type, each.text, each.line, each.col, each.start, each.end) for each in tokens
    ]
    typed = [after for token, after in pairwise(swapped) if token.text.upper() == "NULLS"]
    for token in typed:
        token.text = {"FIRST": "LAST", "LAST": "FIRST"}.get(token.text.upper(), token.text)
    tree = parse_tokens(tokens, sql)
    other = parse_tokens(swapped, sql) if typed else tree
    for key, twin in zip(tree.find_all(exp.Ordered), other.find_all(exp.Ordered), strict=True):
        if key.args.get("nulls_first") == twin.args.get("nulls_first"):
            key.set("nulls_first", None)
    return tree


def _parse_source(tokens: list[Token], sql: str, dialect: str) -> exp.Expr:
    if any(token.token_type in kinds("SELECT WITH TABLE") for token in tokens):
        raise Refused(Message("A condition cannot hold a subquery."))
    try:
        (tree,) = Dialect.get_or_raise(dialect).parser().parse(tokens, sql)
    except (SqlglotError, RecursionError, *BUILDER_ERRORS):
        tree = None
    if tree is None:
        raise unparsed(sql, 0)
    return tree
