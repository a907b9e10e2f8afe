"""Text to a tree in which calls, strings and numbers are as they were typed.

Left to itself, sqlglot renames functions, reorders their arguments and reads escapes in its own way.
"""

from collections.abc import Callable
from functools import partial
from itertools import pairwise

from sqlglot import exp
from sqlglot.dialects import Dialect
from sqlglot.errors import ParseError, SqlglotError
from sqlglot.tokens import Token

from lineage.messages import Message
from lineage.sql.parse import SqlParseError, parse_tokens, unparsed
from lineage.sql.rewrites import BUILDER_ERRORS, kinds
from quality.expressions.functions import QUERY_FUNCTIONS, SOURCE_FUNCTIONS, TRINO_FUNCTIONS
from quality.guard import Refused
from quality.guard.tokens import MARK, tokenize
from quality.guard.writer import TYPED, cannot_hold

MAX_LENGTH = 20_000

# Spark's functions, rewritten with Hive 2's, each with its number of arguments. Hive 2 lacks these names, so
# anyone could install a function of their own under one.
_SYNONYMS: dict[str, tuple[int, Callable[..., exp.Expr]]] = {
    "ifnull": (2, lambda *values: _call("coalesce", *values)),
    "nvl2": (3, lambda tested, *values: _call("if", _call("isnotnull", tested), *values)),
    "now": (0, exp.CurrentTimestamp),
    "left": (2, lambda text, length: _left(text, length)),
    "right": (2, lambda text, length: _call("reverse", _left(_call("reverse", text), length))),
}
_FUNCTIONS = {"hive": QUERY_FUNCTIONS.union(_SYNONYMS), "trino": TRINO_FUNCTIONS, **SOURCE_FUNCTIONS}
_CASTS = {"cast": exp.Cast, "try_cast": exp.TryCast}
_TESTS = (exp.Predicate, exp.RegexpLike)


def select(sql: str, dialect: str = "hive", max_length: int = MAX_LENGTH) -> exp.Query:
    tree = parse(sql, dialect, max_length)
    if not isinstance(tree, exp.Query):
        raise Refused(Message("A query must be one SELECT."))
    _check_brackets(tree)
    _name_positions(tree)
    return tree


def parse(sql: str, dialect: str = "hive", max_length: int = MAX_LENGTH) -> exp.Expr:
    if len(sql) > max_length:
        raise Refused(Message("The SQL can have at most {limit} characters.", limit=max_length))
    for text in ("${", "\0", MARK):
        if text in sql:
            raise cannot_hold("${…}" if text == "${" else ascii(text))
    try:
        tokens = tokenize(sql, dialect, _FUNCTIONS[dialect])
        if dialect in SOURCE_FUNCTIONS:
            tree = _parse_source(tokens, sql, dialect)
        else:
            tree = _parse_query(
                tokens, partial(_parse_trino if dialect == "trino" else parse_tokens, sql=sql)
            )
    except SqlParseError as error:
        raise Refused(error.message) from None
    root = exp.Paren(this=tree)  # so that the whole can be replaced too
    for node in reversed(list(tree.bfs())):
        if (typed := _as_typed(node, dialect)) is not node:
            node.replace(typed)
    return root.this.pop()


def _as_typed(node: exp.Expr, dialect: str) -> exp.Expr:
    """The node as it was typed, with the tokenizer's mark removed. Its children are done already."""
    match node:
        case exp.Anonymous():
            return _typed_call(node, dialect)
        case exp.Identifier():
            node.set("this", node.name.removesuffix(MARK))
        case exp.Literal() if MARK in node.name:
            kind, _, text = node.name.partition(MARK)
            return (
                exp.Introducer(this=kind.upper(), expression=exp.Literal.string(text))
                if kind
                else _type(text)
            )
        case exp.Fetch(args={"limit_options": options}) if dialect == "trino":
            if options and (options.args.get("with_ties") or options.args.get("percent")):
                raise cannot_hold("WITH TIES, PERCENT")
            return exp.Limit(expression=node.args.get("count") or exp.Literal.number(1))
        case exp.Unnest(args={"offset": exp.Identifier() as ordinality, "alias": alias}) if alias:
            node.set("offset", True)
            alias.append("columns", ordinality)
        case exp.Subquery(this=exp.SetOperation()) if isinstance(node.parent, exp.SetOperation):
            # sqlglot adds brackets beside an INTERSECT, on whose precedence servers differ.
            return node if node.comments or node.this.comments else node.this
        case exp.Exists():
            _drop_star(node.this)
    return node


def _typed_call(call: exp.Anonymous, dialect: str) -> exp.Expr:
    name, arguments = call.name.removesuffix(MARK), call.expressions
    if name in _CASTS and len(arguments) == 2 and isinstance(arguments[1], exp.DataType):
        return _CASTS[name](this=arguments[0], to=arguments[1])
    if dialect == "trino" and name == "array":
        return exp.Array(expressions=arguments)
    if dialect == "hive" and name in _SYNONYMS:
        count, synonym = _SYNONYMS[name]
        if len(arguments) != count:
            raise Refused(Message("{name} takes {count} arguments.", name=name, count=count))
        return synonym(*arguments)
    if name not in _FUNCTIONS[dialect] or name in _CASTS:
        raise Refused(Message("{name} is not on the list of allowed functions.", name=name))
    call.set("this", name)
    if name == "count" and arguments == [exp.Star()]:  # which uses no column
        call.set("expressions", [exp.Var(this="*")])
    return call


def _type(text: str) -> exp.DataType:
    node = exp.DataType(this=exp.DataType.Type.UNKNOWN)
    node.meta[TYPED] = text
    return node


def _call(name: str, *arguments: exp.Expr) -> exp.Anonymous:
    return exp.Anonymous(this=name, expressions=list(arguments))


def _left(text: exp.Expr, length: exp.Expr) -> exp.Expr:
    return _call("substr", text, exp.Literal.number(1), length)


def _drop_star(query: exp.Expr) -> None:
    """`exists (select * …)` uses no column, so a sensitive one in its table does not matter."""
    clauses = {name for name, value in query.args.items() if value}
    is_plain = clauses <= {"expressions", "from_", "joins", "laterals", "where"}
    if is_plain and query.expressions == [exp.Star()]:
        query.set("expressions", [exp.Literal.number(1)])


def _name_positions(tree: exp.Expr) -> None:
    """A `posexplode` with no alias has two outputs. They get Hive's names for them, on every server."""
    for call in list(tree.find_all(exp.Anonymous)):
        if call.name == "posexplode" and isinstance(call.parent, exp.Select):
            named = exp.Aliases(expressions=[exp.to_identifier("pos"), exp.to_identifier("val")])
            call.replace(named).set("this", call)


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


def _parse_query(tokens: list[Token], read: Callable[[list[Token]], exp.Expr]) -> exp.Expr:
    """A sort key keeps `nulls_first` only if it was typed, since the default differs by version.

    sqlglot fills in a default. The keys that change when FIRST and LAST are swapped are the typed ones.
    """
    swapped = [
        Token(each.token_type, each.text, each.line, each.col, each.start, each.end) for each in tokens
    ]
    typed = [after for token, after in pairwise(swapped) if token.text.upper() == "NULLS"]
    for token in typed:
        token.text = {"FIRST": "LAST", "LAST": "FIRST"}.get(token.text.upper(), token.text)
    tree = read(tokens)
    other = read(swapped) if typed else tree
    for key, twin in zip(tree.find_all(exp.Ordered), other.find_all(exp.Ordered), strict=True):
        if key.args.get("nulls_first") == twin.args.get("nulls_first"):
            key.set("nulls_first", None)
    return tree


def _parse_trino(tokens: list[Token], sql: str) -> exp.Expr:
    """With sqlglot's plain parser. The one for Trino would subtract 1 from each array index."""
    try:
        trees = [tree for tree in Dialect().parser().parse(tokens, sql) if tree]
    except ParseError as error:
        place = (error.errors[0]["line"], error.errors[0]["col"]) if error.errors else None
        raise unparsed(
            sql, next((each.start for each in tokens if (each.line, each.col) == place), 0)
        ) from None
    except (SqlglotError, RecursionError, *BUILDER_ERRORS):
        raise unparsed(sql, 0) from None
    if len(trees) != 1:
        raise Refused(Message("Expected one SQL statement, found {count}.", count=len(trees)))
    return trees[0]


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
