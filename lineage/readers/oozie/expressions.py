"""Oozie's expression language, `${…}`, and the properties that it sees."""

import operator
import re
from collections.abc import Callable, Iterator, Mapping
from itertools import islice
from typing import Any

from lineage.files import passwords
from lineage.readers.clock import IN_FULL, Moment
from lineage.sql import unknowns

MAX_LENGTH = 100_000  # of a value
MAX_TOKENS = 500  # in one expression

Functions = Mapping[str, Callable[..., Any]]

_STRING = r"""'(?:[^'\\]|\\.|(?!))*+'|"(?:[^"\\]|\\.|(?!))*+\""""
_EXPRESSION = re.compile(
    rf"{IN_FULL.pattern}|{unknowns.PATTERN.pattern}|\$\{{(?P<code>(?:{_STRING}|[^{{}}'\"]){{1,5000}}+)\}}"
)
_TOKEN = re.compile(rf"{_STRING}|[A-Za-z_]\w*:[A-Za-z]\w*(?=\s*\()|[\w.]+|[=!<>]=|&&|\|\||\S")
_NAME = re.compile(r"[A-Za-z_][\w.-]*")
_OPEN = re.compile(rf"{IN_FULL.pattern}|{unknowns.PATTERN.pattern}|{re.escape(passwords.MASK)}")
_SEPARATORS = r"[-/:_ T]|\[-?[/:_ T]+-?\]"
_CONSTANTS = {"true": True, "false": False, "null": "", "MINUTES": 1, "HOURS": 60, "DAYS": 1440}
_CONSTANTS |= {name: 1024**power for power, name in enumerate(("KB", "MB", "GB", "TB", "PB"), 1)}
_WORDS = {"or": "||", "and": "&&", "not": "!", "eq": "==", "ne": "!=", "lt": "<", "gt": ">", "le": "<="}
_WORDS |= {"ge": ">=", "div": "/", "mod": "%"}
_LEVELS = (("||",), ("&&",), ("==", "!="), ("<", ">", "<=", ">="), ("+", "-"), ("*", "/", "%"))
_COMPARISONS = {"==": operator.eq, "!=": operator.ne, "<": operator.lt, ">": operator.gt}
_COMPARISONS |= {"<=": operator.le, ">=": operator.ge}
_ARITHMETIC = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "%": operator.mod,
}
_FAILURES = (ValueError, TypeError, LookupError, ArithmeticError, RecursionError, re.error)


class Scope:
    """Properties, whose values may refer to each other, and the functions of one kind of file."""

    def __init__(self, properties: Mapping[str, str], functions: Functions | None = None) -> None:
        self.properties = properties
        self.functions = {**_BASIC, "wf:conf": self.value, "coord:conf": self.value, **(functions or {})}
        self._values: dict[str, str] = {}

    def value(self, name: str) -> str:
        if passwords.names_secret(name):
            return passwords.MASK
        if name not in self._values:
            self._values[name] = unknowns.marker(name)  # also for a property that refers to itself
            if name in self.properties:
                self._values[name] = self.text(self.properties[name])
        return self._values[name]

    def text(self, written: str) -> str:
        """The text with each expression's value, or with the marker of an unknown one."""
        pieces, position, length = [], 0, 0
        for found in _EXPRESSION.finditer(written):
            value = as_text(self._evaluated(found["code"].strip())) if found["code"] else found[0]
            if (length := length + len(value)) > MAX_LENGTH:
                return unknowns.marker("long_text")
            pieces += [written[position : found.start()], value]
            position = found.end()
        return "".join([*pieces, written[position:]])

    def result(self, written: str) -> Any:
        """As `text`, but a time stays a time."""
        found = _EXPRESSION.fullmatch(written)
        return self._evaluated(found["code"].strip()) if found and found["code"] else self.text(written)

    def given(self, properties: Mapping[str, str]) -> dict[str, str]:
        """The values of a `<configuration>`."""
        return {name: self.text(value) for name, value in properties.items()}

    def _evaluated(self, code: str) -> Any:
        try:
            if _NAME.fullmatch(code) and (code in self.properties or "." in code):
                return self.value(code)
            return _Expression(code, self).result()
        except _FAILURES:
            return unknowns.marker(code[:60])


class _Expression:
    def __init__(self, code: str, scope: Scope) -> None:
        tokens: Iterator[str] = (_WORDS.get(found[0], found[0]) for found in _TOKEN.finditer(code))
        self.tokens = ["", *reversed(list(islice(tokens, MAX_TOKENS)))]
        self.scope = scope

    def result(self) -> Any:
        value = self._choice()
        self._expect("")
        return value

    def _take(self, *tokens: str) -> str:
        return self.tokens.pop() if self.tokens[-1] in tokens else ""

    def _expect(self, token: str) -> None:
        if self.tokens.pop() != token:
            raise ValueError(token)

    def _choice(self) -> Any:
        value = self._binary(0)
        if not self._take("?"):
            return value
        yes = self._choice()
        self._expect(":")
        no = self._choice()
        return _applied(lambda: yes if _truth(value) else no, value)

    def _binary(self, level: int) -> Any:
        if level == len(_LEVELS):
            return self._operand()
        value = self._binary(level + 1)
        while sign := self._take(*_LEVELS[level]):
            right = self._binary(level + 1)
            value = _applied(lambda: _operation(sign, value, right), value, right)  # noqa: B023
        return value

    def _operand(self) -> Any:
        token = self.tokens.pop()
        if token == "(":
            value = self._choice()
            self._expect(")")
            return value
        if token in ("-", "!", "empty"):
            value = self._operand()
            unary = {"-": lambda: -number(value), "!": lambda: not _truth(value)}
            return _applied(unary.get(token, lambda: not _known(value)), value)
        if token[0] in "'\"":
            return re.sub(r"\\(['\"\\])", r"\1", token[1:-1])
        if token[0].isdigit():
            return number(token)
        if self._take("("):
            return self._call(token)
        if not _NAME.fullmatch(token):
            raise ValueError(token)
        return _CONSTANTS[token] if token in _CONSTANTS else self.scope.value(token)

    def _call(self, name: str) -> Any:
        arguments = []
        while not self._take(")"):
            arguments.append(self._choice())
            self._take(",")
        if name not in self.scope.functions:
            return unknowns.marker(name)
        return _applied(lambda: self.scope.functions[name](*arguments), *arguments, name=name)


def _applied(compute: Callable[[], Any], *operands: Any, name: str = "expression") -> Any:
    """The result, or else an unknown value that is named after the cause."""
    try:
        return compute()
    except _FAILURES:
        causes = unknowns.names_in(" ".join(each for each in operands if isinstance(each, str)))
        return unknowns.marker(causes[0] if causes else name)


def _operation(sign: str, left: Any, right: Any) -> Any:
    if sign in ("||", "&&"):
        decisive = sign == "||"
        if any(as_text(each) == as_text(decisive) for each in (left, right)):
            return decisive
        return _truth(left) and _truth(right) if sign == "&&" else _truth(left) or _truth(right)
    if sign in _COMPARISONS:
        numeric = any(type(each) in (int, float) for each in (left, right))
        return _COMPARISONS[sign](*map(number if numeric else _known, (left, right)))
    if sign == "+" and right == 0 and IN_FULL.fullmatch(as_text(left)):  # the way to drop a leading zero
        return re.sub(r":%([mdH])\}", r":%-\1}", left)
    return number(_ARITHMETIC[sign](number(left), number(right)))


def as_text(value: Any) -> str:
    if isinstance(value, Moment):
        offset = value.times[0].strftime("%z")
        return value.format("yyyy-MM-dd'T'HH:mm") + ("Z" if offset == "+0000" else offset)
    return str(value).lower() if isinstance(value, bool) else str(value)


def number(value: Any) -> int | float:
    found = value if isinstance(value, float) else float(value) if "." in str(value) else int(value)
    if abs(found) >= 2**63:
        raise OverflowError
    return found


def _known(value: Any) -> str:
    if _OPEN.search(text := as_text(value)):
        raise ValueError(text)
    return text


def _truth(value: Any) -> bool:
    return _known(value).lower() == "true"


def _replace_all(text: Any, pattern: str, new: Any) -> str:
    text, new = as_text(text), as_text(new)
    if unknowns.names_in(text) or passwords.MASK in text or len(text) * len(new) > MAX_LENGTH:
        raise ValueError(text)
    # Repeats are few and not nested, or a match could take without end.
    repeats = len(re.findall("[*+?|]", _known(pattern)))
    if re.search(r"\)[*+]|\{|\[.*\[", pattern) or repeats > 4 or len(text) ** repeats > 10**8:
        raise ValueError(pattern)
    if re.fullmatch(_SEPARATORS, pattern) and re.fullmatch("[-/_]?", new):  # the usual way to respell a date
        return re.sub(
            rf"(\$\{{date[^:]*:)([^}}]*)|{pattern}", lambda found: _respelled(found, pattern, new), text
        )
    # An open date stands as one character, which is right only if the pattern cannot see into it.
    dates = IN_FULL.findall(text)
    separators = set(re.sub(r"\$\{[^:]*:|%-?.|\}", "", "".join(dates)))
    if dates and (separators & set(pattern) or re.search(r"\d|\\[a-zA-Z]|(?<!\\)[.\]](?![*+])", pattern)):
        raise ValueError(pattern)
    stand_ins = {each: chr(0xF0000 + position) for position, each in enumerate(dates)}

    def replaced(found: re.Match[str]) -> str:
        return re.sub(r"\\(.)|\$(\d)", lambda part: part[1] or found[int(part[2])] or "", new)

    result = re.sub(pattern, replaced, IN_FULL.sub(lambda found: stand_ins[found[0]], text))
    return result.translate({ord(stand_in): each for each, stand_in in stand_ins.items()})


def _respelled(found: re.Match[str], pattern: str, new: str) -> str:
    return found[1] + re.sub(rf"(?<!%){pattern}", new, found[2]) if found[1] else new


_BASIC: Functions = {
    "concat": lambda one, other: as_text(one) + as_text(other),
    "trim": lambda text: as_text(text).strip(),
    "firstNotNull": lambda one, other: other if one == "" else one,
    "replaceAll": _replace_all,
}
