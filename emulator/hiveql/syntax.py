"""Parsing that leaves each function call as it was written."""

from itertools import pairwise

from sqlglot import exp
from sqlglot.tokens import Token, TokenType

from emulator.errors import StatementError, unsupported
from emulator.hiveql.functions.aggregates import AGGREGATES, WINDOW_FUNCTIONS
from emulator.hiveql.functions.registry import FUNCTIONS
from lineage.messages import InputError
from lineage.sql.parse import parse_tokens, tokenize

# sqlglot rewrites the functions that it knows, and loses detail. With this after its name, it knows none.
MARK = "\u200b"
KNOWN = {*FUNCTIONS, *AGGREGATES, *WINDOW_FUNCTIONS, "explode", "posexplode", "json_tuple", "grouping"}
BEFORE_TABLE_NAME = (TokenType.TABLE, TokenType.INTO, TokenType.EXISTS, TokenType.DOT)


def parse(sql: str) -> exp.Expr:
    try:
        tokens = tokenize(sql)
        for before, (token, after) in zip(tokens, pairwise(tokens[1:]), strict=False):
            if after.token_type == TokenType.L_PAREN and token.token_type != TokenType.STRING:
                _mark(before, token)
        return parse_tokens(tokens, sql)
    except InputError as error:
        raise StatementError(error.message) from None


def _mark(before: Token, token: Token) -> None:
    name = token.text.lower()
    if name in KNOWN and before.token_type not in BEFORE_TABLE_NAME:
        token.token_type, token.text = TokenType.VAR, name + MARK
    elif name in ("char", "varchar") and before.token_type == TokenType.ALIAS:  # sqlglot drops the length
        raise unsupported(f"CAST(… AS {name})")


def called(node: exp.Expr) -> str:
    """The name of the function that a node calls, if it is a call."""
    return node.name.lower().removesuffix(MARK) if isinstance(node, exp.Anonymous) else ""
