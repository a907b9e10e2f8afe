"""Scans one word: its quotes, escapes and expansions."""

import re
from abc import ABC, abstractmethod
from functools import cache

from lineage.readers.shell import limits
from lineage.readers.shell.syntax import Arithmetic, Parameter, Part, Place, Program, Substitution, Text, Word
from lineage.readers.shell.values import substitute, unescape
from lineage.sql.source import Source

WORD_ENDS = " \t\n;&|()<>"
_NAME = re.compile(r"[A-Za-z_]\w*|[\d@*#?$!-]", re.ASCII)
_BRACED_NAME = re.compile(r"([#!](?=[\w@*]))?(\w+|[@*#?$!-])", re.ASCII)
_OPERATOR = re.compile(r":?[-=+?]|##?|%%?|/[/#%]?|\^\^?|,,?|:|")
_UP_TO_QUOTE = re.compile(r"[^']*")
_UP_TO_UNESCAPED = {mark: re.compile(rf"(?:[^\\{mark}]+|\\.|(?!))*+", re.DOTALL) for mark in "'`"}


@cache
def _plain(ends: str) -> re.Pattern[str]:
    return re.compile(rf"[^\\$`\"{re.escape(ends)}]+|.", re.DOTALL)


class WordScanner(ABC):
    def __init__(self, source: Source, depth: int = 0) -> None:
        self.source = source
        self.text = source.text
        self.at = 0
        self.depth = depth
        self.fault: Place | None = None

    @abstractmethod
    def program(self, bracketed: bool = False) -> Program: ...

    def word(self, ends: str = WORD_ENDS, quoted: bool = False, document: bool = False) -> Word:
        """Read up to one of `ends`. In a here-`document`, a double quote is a plain character."""
        self.depth += 1
        limits.check_nesting(self.depth)
        parts: Word = []
        while self.at < len(self.text) and (character := self.text[self.at]) not in ends:
            if character == "\\":
                parts += self._escape(("$`\\" + ("" if document else '"' + ends)) if quoted else None)
            elif character == "$":
                parts += self._dollar(quoted)
            elif character == "`":
                parts.append(self._backticks(quoted, in_string=quoted and not document))
            elif character == "'" and not quoted:
                parts.append(Text(self._enclosed(_UP_TO_QUOTE, "'"), True))
            elif character == '"' and not document:
                parts += self._string()
            else:
                parts.append(Text(self.take(_plain(ends if quoted else ends + "'")), quoted))
        self.depth -= 1
        return parts

    def arithmetic(self) -> Arithmetic:
        """Read from after `((` to after `))`."""
        start, parts, brackets = self.at, [], 0
        while True:
            parts += self.word("()", quoted=True)
            if self.at == len(self.text) or (self.sees(")") and not brackets):
                self.close("))", start)
                return Arithmetic(parts)
            brackets += 1 if self.sees("(") else -1
            parts.append(Text(self.advance(1), True))

    def sees(self, text: str | tuple[str, ...]) -> bool:
        return self.text.startswith(text, self.at)

    def skip(self, text: str) -> bool:
        if found := self.sees(text):
            self.at += len(text)
        return found

    def match(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if found := pattern.match(self.text, self.at):
            self.at = found.end()
        return found

    def take(self, pattern: re.Pattern[str]) -> Source:
        start = self.at
        self.match(pattern)
        return self.source.slice(start, self.at)

    def advance(self, length: int) -> Source:
        start, self.at = self.at, min(self.at + length, len(self.text))
        return self.source.slice(start, self.at)

    def close(self, mark: str, opened: int) -> None:
        if not self.skip(mark):
            self.fault = self.fault or self.source.locate(opened)

    def _enclosed(self, content: re.Pattern[str], mark: str) -> Source:
        start = self.at
        self.at += 1
        inside = self.take(content)
        self.close(mark, start)
        return inside

    def _string(self) -> Word:
        start = self.at
        self.at += 1
        parts = self.word('"', quoted=True) or [Text(self.source.slice(start, start), True)]
        self.close('"', start)
        return parts

    def _escape(self, escapable: str | None) -> Word:
        if self.skip("\\\n"):
            return []
        if escapable is None or self.text[self.at + 1 : self.at + 2] in escapable:
            self.at += 1
        return [Text(self.advance(1), True)]

    def _backticks(self, quoted: bool, in_string: bool) -> Part:
        escaped = r'\\([$`\\"])' if in_string else r"\\([$`\\])"
        inside = substitute(self._enclosed(_UP_TO_UNESCAPED["`"], "`"), escaped, lambda found: found[1])
        return Substitution(type(self)(inside, self.depth).program(), quoted, in_backticks=True)

    def _dollar(self, quoted: bool) -> Word:
        start = self.at
        self.at += 1
        if self.skip("(("):
            fault, self.fault = self.fault, None
            arithmetic = self.arithmetic()
            closed, self.fault = not self.fault, fault
            if closed:
                return [arithmetic]
            self.at = start + 1  # as in `$((a) || b)`, which bash then reads as a subshell
        if self.skip("["):
            expression = self.word("]", quoted=True)
            self.close("]", start)
            return [Arithmetic(expression)]
        if self.skip("("):
            return [Substitution(self.program(bracketed=True), quoted)]
        if self.skip("{"):
            return [self._braced(quoted, start)]
        if not quoted and self.sees("'"):
            return [Text(unescape(self._enclosed(_UP_TO_UNESCAPED["'"], "'"), quotes=True), True)]
        if not quoted and self.sees('"'):
            return self._string()
        if name := self.match(_NAME):
            return [Parameter(name[0], quoted)]
        return [Text(self.source.slice(start, self.at), quoted)]

    def _braced(self, quoted: bool, start: int) -> Parameter:
        name = self.match(_BRACED_NAME)
        parameter = Parameter(name[2], quoted, name[1] or "") if name else Parameter("", quoted)
        if self.skip("["):
            parameter.index = self.word("]", quoted=True)
            self.close("]", start)
        operator = parameter.operator = self.take(_OPERATOR).text
        divider = operator[0] if operator == ":" or operator.startswith("/") else ""
        # A default value keeps the quoting around it; a pattern starts afresh.
        parameter.operands = (self.word("}" + divider, quoted and operator.endswith(tuple("-=+?"))),)
        if divider and self.skip(divider):
            parameter.operands += (self.word("}"),)
        self.close("}", start)
        return parameter
