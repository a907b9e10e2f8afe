"""Finds the calls in which sqlglot would drop a column, or take it for a keyword."""

from collections.abc import Iterator
from functools import lru_cache

from sqlglot import exp
from sqlglot.dialects import Dialect, Spark
from sqlglot.errors import SqlglotError
from sqlglot.tokens import Token, TokenType

# sqlglot's function builders trust their arguments.
BUILDER_ERRORS = (ValueError, TypeError, IndexError, AttributeError, ArithmeticError)

_OPENING = {TokenType.L_PAREN, TokenType.L_BRACKET}
_MARKS = {*_OPENING, TokenType.COMMA, TokenType.R_PAREN, TokenType.R_BRACKET}
_CONSTANTS = {
    TokenType.STRING: "'x'",
    TokenType.NUMBER: "1",
    TokenType.TRUE: "true",
    TokenType.FALSE: "false",
}
# In Spark, the first of three arguments really is a keyword.
_UNIT_FIRST = {"DATEADD", "DATE_ADD", "DATEDIFF", "DATE_DIFF", "TIMESTAMPADD", "TIMESTAMPDIFF"}


def lossy_calls(tokens: list[Token], dialect: Dialect) -> Iterator[Token]:
    """The names of such calls. sqlglot is tried once on each function and mix of arguments."""
    parser = dialect.parser_class
    brackets: list[list[int]] = []  # for each open one, its place and those of its commas
    for index in [index for index, token in enumerate(tokens) if token.token_type in _MARKS]:
        kind = tokens[index].token_type
        if kind in _OPENING:
            brackets.append([index])
        elif brackets and kind is TokenType.COMMA:
            brackets[-1].append(index)
        elif brackets:
            marks = brackets.pop()
            name = tokens[marks[0] - 1].text.upper()
            known = name in parser.FUNCTIONS or name in parser.FUNCTION_PARSERS
            if not known or kind is not TokenType.R_PAREN or name == "TRANSFORM":  # whose USING is not tried
                continue
            shape = tuple(
                _CONSTANTS.get(tokens[end - 1].token_type, "") if end - start == 2 else ""
                for start, end in zip(marks, [*marks[1:], index], strict=True)
            )
            if index > marks[0] + 1 and _loses_a_column(dialect, name, shape):
                yield tokens[marks[0] - 1]


@lru_cache(maxsize=4096)
def _loses_a_column(dialect: Dialect, name: str, shape: tuple[str, ...]) -> bool:
    """`shape` has a constant for each argument that is one, and is empty for the others."""
    if isinstance(dialect, Spark) and name in _UNIT_FIRST and len(shape) == 3:
        return False
    arguments = ", ".join(constant or f"c{index}" for index, constant in enumerate(shape))
    try:
        (tree,) = dialect.parse(f"select {name}({arguments})")
    except (SqlglotError, *BUILDER_ERRORS):
        return False  # the call has a syntax of its own, or is repaired when the statement fails
    return tree is not None and len({column.name for column in tree.find_all(exp.Column)}) < shape.count("")
