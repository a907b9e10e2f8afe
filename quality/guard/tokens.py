"""Text to tokens, marked so that sqlglot keeps calls, types, strings and numbers as they were typed."""

import re
from collections.abc import Collection
from itertools import groupby, pairwise

from sqlglot.dialects import Dialect
from sqlglot.errors import SqlglotError
from sqlglot.parser import Parser
from sqlglot.tokens import Token, TokenType

from lineage.messages import Message
from lineage.sql.literals import STRING, standard_literal
from lineage.sql.parse import unparsed
from lineage.sql.rewrites import kinds
from quality.guard import Refused
from quality.guard.writer import cannot_hold

MARK = "\u2063"  # appended to a word while parsing, so that sqlglot does not recognize it
MAX_DEPTH = 30
MAX_NEGATIONS = 200  # each NOT can take the parser a level deeper, with no bracket

_OPENING, _CLOSING = kinds("L_PAREN L_BRACKET CASE"), kinds("R_PAREN R_BRACKET")
_PREFIXES = kinds("NOT DASH PLUS TILDE INTERVAL")
_FOREIGN = kinds("DARROW FARROW COLON COLON_EQ L_BRACE PARAMETER PLACEHOLDER TABLE_SAMPLE")
_FOREIGN_IN = {"trino": _FOREIGN | kinds("DCOLON TABLE RECURSIVE MATCH_RECOGNIZE")}
_QUOTED = kinds("STRING NATIONAL_STRING RAW_STRING UNICODE_STRING IDENTIFIER")
_NAMES = kinds("VAR IDENTIFIER")
_TYPES = Parser.TYPE_TOKENS - kinds("INTERVAL NULL UNION")
_CLAUSES = kinds("WHERE ORDER_BY")  # in the brackets of FILTER and WITHIN GROUP
_BEFORE_QUERIES = ([TokenType.ALIAS, TokenType.L_PAREN], [TokenType.IN, TokenType.L_PAREN])
_LISTAGG_DEFAULT = ["ON", "OVERFLOW", "ERROR"]  # which Trino spells out in a view
_BRACKETS = {TokenType.L_PAREN: 1, TokenType.R_PAREN: -1}
_OWN_SYNTAX = {"cast", "extract"}
_OWN_SYNTAX_IN = {"trino": {"extract", "position", "substring", "trim"}}
_TYPE_PART = re.compile(r'[a-z_][\w ]*|[0-9]+|[(),]|"\w+"', re.I)
_STRING = re.compile(STRING, re.S)
_BARE_DATE = re.compile(r"(19|20)\d\d(([-/])[01]?\d\3[0-3]?\d|-[01]\d)\b")
_WIDE_PUNCTUATION = re.compile("[，。、；：（）［］【】‘’“”＇＂＝＜＞！＊＋－／％]")
_ESCAPES = {"'": r"\'", "\n": r"\n", "\r": r"\r", "\\\n": r"\n", "\\\r": r"\r"}


def tokenize(sql: str, dialect: str, functions: Collection[str]) -> list[Token]:
    tokens = _checked(sql, dialect)
    _check_nesting(tokens)
    is_query = dialect in ("hive", "trino")
    if is_query:
        _mark_casts(tokens, sql, dialect)
    if dialect == "trino":
        _check_joins(tokens)
        _mark_lambdas(tokens)
        tokens = _respelled(tokens)
    _mark_calls(tokens, functions, dialect, _NAMES | _TYPES if is_query else _NAMES)
    return tokens


def _checked(sql: str, dialect: str) -> list[Token]:
    try:
        found = Dialect.get_or_raise(dialect).tokenize(sql)
    except SqlglotError:
        raise Refused(Message("The SQL has a quote or comment that is never closed.")) from None
    # `1.5BD` comes as three tokens in one place, which would make it a cast that rounds.
    tokens = [next(same) for _, same in groupby(found, lambda token: (token.start, token.end))]
    foreign = _FOREIGN_IN.get(dialect, _FOREIGN | {TokenType.ARROW})
    for token in tokens:
        kind, typed = token.token_type, _typed(token, sql)
        if kind is TokenType.HINT or any(comment.startswith(("+", "!", "M!")) for comment in token.comments):
            raise Refused(Message("The SQL cannot hold a hint. Remove it."))
        if kind in foreign:
            raise cannot_hold(typed)
        if kind not in _QUOTED and (wide := _WIDE_PUNCTUATION.search(typed)):
            raise Refused(Message("{sign} is Chinese punctuation. Type the English sign.", sign=wide[0]))
        if dialect == "trino" and typed.startswith("`"):
            raise Refused(
                Message('Trino takes a name in double quotes, as in "order", and not in backticks.')
            )
        token.comments = ["typed"] if kind is TokenType.L_PAREN else []  # sqlglot adds brackets too
        if kind is TokenType.NUMBER:
            if sql[token.end + 1 : token.end + 2].isidentifier():  # `0x1F` would be 0, with an alias
                raise unparsed(sql, token.start)
            if date := _BARE_DATE.match(sql, token.start):
                raise Refused(Message("Put the date {date} in quotes, or it is arithmetic.", date=date[0]))
            token.text = typed
        elif kind is TokenType.STRING and dialect == "trino":
            token.text = typed[1:-1]
        elif kind is TokenType.STRING:
            token.text = _hive_string(typed) if dialect == "hive" else _source_string(token.text, typed)
    return tokens


def _hive_string(typed: str) -> str:
    """What goes between single quotes, on one line. Spark can be set to take double quotes for a name."""
    if not _STRING.fullmatch(typed):
        raise cannot_hold(typed)
    return re.sub(r"\\.|['\n\r]", lambda found: _ESCAPES.get(found[0], found[0]), typed[1:-1], flags=re.S)


def _source_string(value: str, typed: str) -> str:
    if "\\" in typed:  # where the string ends would depend on the server's settings
        raise cannot_hold("\\")
    return standard_literal(value)[1:-1]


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


def _check_joins(tokens: list[Token]) -> None:
    """Each join that still lacks its condition at the next one doubles sqlglot's time."""
    waiting = [False]  # for each open bracket
    for before, token in pairwise(tokens):
        if token.token_type is TokenType.L_PAREN:
            waiting.append(False)
        elif token.token_type is TokenType.R_PAREN:
            waiting = waiting[:-1] or [False]
        elif token.token_type in kinds("ON USING"):
            waiting[-1] = False
        elif token.token_type is TokenType.JOIN:
            if waiting[-1]:
                raise Refused(Message("Give each join its ON or USING before the next, or write CROSS JOIN."))
            waiting[-1] = before.token_type is not TokenType.CROSS


def _mark_casts(tokens: list[Token], sql: str, dialect: str) -> None:
    """`cast(a as type)` becomes the call `cast(a, 'type')`. sqlglot would change types, and drop lengths."""
    casts = ("cast", "try_cast") if dialect == "trino" else ("cast",)
    for index in reversed(range(len(tokens) - 1)):
        call = tokens[index]
        if _typed(call, sql).lower() not in casts or tokens[index + 1].token_type is not TokenType.L_PAREN:
            continue
        depth, word = 0, 0
        for end in range(index + 1, len(tokens)):
            if not (depth := depth + _BRACKETS.get(tokens[end].token_type, 0)):
                break
            word = end if depth == 1 and tokens[end].token_type is TokenType.ALIAS else word
        parts = [_typed(token, sql) for token in tokens[word + 1 : end]]
        if depth or not word or not parts or not all(map(_TYPE_PART.fullmatch, parts)):
            raise unparsed(sql, tokens[word or index].start)
        text = re.sub(r" (?=[(),])|(?<=\() ", "", " ".join(parts))
        _set(call, TokenType.VAR, call.text.lower() + MARK)
        _set(tokens[word], TokenType.COMMA, ",")
        _set(tokens[word + 1], TokenType.STRING, MARK + text)
        del tokens[word + 2 : end]


def _mark_lambdas(tokens: list[Token]) -> None:
    """A parameter's uses stay columns. sqlglot would replace them, but only in the same letter case."""
    for arrow in [index for index, token in enumerate(tokens) if token.token_type is TokenType.ARROW]:
        start = arrow - 1
        if tokens[start].token_type is TokenType.R_PAREN:
            while start > 0 and tokens[start].token_type is not TokenType.L_PAREN:
                start -= 1
        for token in tokens[start:arrow]:
            if token.token_type is TokenType.IDENTIFIER or token.text.isidentifier():
                _set(token, TokenType.IDENTIFIER, token.text + MARK)


def _respelled(tokens: list[Token]) -> list[Token]:
    """Trino's spellings that sqlglot lacks or misreads.

    To it `decimal '1.5'` is a cast, which would round, and it reads `array[…]` twice at each level.
    """
    kept = tokens[:1]
    arrays = []  # for each open square bracket, whether it is an array's, and so becomes a call's
    for token in tokens[1:]:
        before, kind = kept[-1], token.token_type
        if before.token_type in _TYPES and kind is TokenType.STRING:
            _set(token, kind, kept.pop().text + MARK + token.text)
        elif kind is TokenType.L_BRACKET:
            arrays.append(before.token_type is TokenType.ARRAY)
            token.token_type = TokenType.L_PAREN if arrays[-1] else kind
        elif kind is TokenType.R_BRACKET and arrays and arrays.pop():
            token.token_type = TokenType.R_PAREN
        elif kind is TokenType.VALUES and [each.token_type for each in kept[-2:]] in _BEFORE_QUERIES:
            words = (TokenType.SELECT, TokenType.STAR, TokenType.FROM)  # sqlglot reads it in full only there
            kept += [Token(word, word.name, token.line, token.col, token.start, token.end) for word in words]
        elif before.token_type is TokenType.LIMIT and kind is TokenType.ALL:
            kept.pop()
            continue
        elif kind is TokenType.R_PAREN and [each.text.upper() for each in kept[-3:]] == _LISTAGG_DEFAULT:
            del kept[-3:]
        kept.append(token)
    return kept


def _mark_calls(tokens: list[Token], functions: Collection[str], dialect: str, names: set[TokenType]) -> None:
    """sqlglot knows no function by a marked name, so it keeps the call as it is."""
    for index, (token, after) in enumerate(pairwise(tokens)):
        name = token.text.lower()
        if after.token_type is not TokenType.L_PAREN or token.token_type is TokenType.STRING:
            continue
        if name == "transform" and name not in functions:
            raise cannot_hold("TRANSFORM")
        is_clause = any(each.token_type in _CLAUSES for each in tokens[index + 2 : index + 3])
        if is_clause or name.endswith(MARK) or name in _OWN_SYNTAX_IN.get(dialect, _OWN_SYNTAX):
            continue
        if token.token_type in names or name in functions:
            if index and tokens[index - 1].token_type is TokenType.DOT and name in functions:
                name = f".{name}"  # a database's function, not the built-in one
            _set(token, TokenType.VAR, name + MARK)


def _typed(token: Token, sql: str) -> str:
    return sql[token.start : token.end + 1]


def _set(token: Token, kind: TokenType, text: str) -> None:
    token.token_type, token.text = kind, text
