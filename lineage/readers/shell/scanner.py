"""Cuts a script into tokens, and leaves an outline of it for tree-sitter to parse.

tree-sitter-bash has the grammar of statements right, but misreads words: indented here-documents, `"a$ b"`,
two backtick commands in a row, `<<<` after a redirect. So it never sees one.
"""

import re

from lineage.readers.shell import limits
from lineage.readers.shell.syntax import (
    Argument,
    Assignment,
    Program,
    Redirect,
    Substitution,
    Test,
    Text,
    Token,
    Word,
)
from lineage.readers.shell.values import join, substitute
from lineage.readers.shell.words import WORD_ENDS, WordScanner
from lineage.sql.source import Source

_BLANK = re.compile(r"(?:[ \t]+|\\\n|(?!))*+(?:#.*)?")
_BLANK_LINES = re.compile(r"(?:\s+|\\\n|#.*|(?!))*+")
_CONTROL = re.compile(r";;&|;;|;&|&&|\|\||\|&|&(?!>)|[;|()\n]")
_REDIRECT = re.compile(r"(\d*)(<<<|<<-|<<|&>>|&>|>>|>&|<&|>\||<>|>|<(?!\())[ \t]*")
_KEYWORD = re.compile(
    r"(?:if|then|elif|else|fi|for|while|until|do|done|case|esac|in|function|[{}!])(?=[\s;&|()<>]|\Z)"
)
_ASSIGNED = re.compile(r"([A-Za-z_]\w*|(?=\[))(?=(?:\[[^\]\n]*\])?\+?=)", re.ASCII)
_TEST_OPERATOR = re.compile(r"&&|\|\||[()<>]")
_PATTERN = re.compile(r"[*{]")
# Most words are like this: no keyword, redirect or assignment, and nothing to expand.
_PLAIN = re.compile(rf"(?!{_KEYWORD.pattern})[\w./:,+%@-]++(?=[ \t\n;)]|\Z)")
_LINE = re.compile(r".*\n?")
_SAME_AS = {"&": ";", "|&": "|"}  # background jobs are read in the order in which they start
_ENDS = {"if": "fi", "do": "done", "case": "esac", "{": "}", "(": ")"}


def parse(source: Source) -> Program:
    return ShellScanner(source).program()


def _fixed(word: Word) -> Source | None:
    texts = [
        part.source
        for part in word
        if isinstance(part, Text) and (part.quoted or not _PATTERN.search(part.source.text))
    ]
    return join(texts) if texts and len(texts) == len(word) else None


class _Outline:
    def __init__(self) -> None:
        self.program = Program()
        self.marks: list[str] = []
        self.length = 0
        self.recent = "", ""  # the last two marks, apart from line ends
        self.open: list[str] = []  # what will end each block that has begun
        self.after_block = False
        self.in_patterns = False  # of a `case`, where "done" is a plain word

    def add_word(self, mark: str) -> None:
        self.after_block, self.recent = False, (self.recent[1], mark)
        self.marks.append(mark)
        self.length += len(mark) + 1

    def add(self, mark: str) -> None:
        self.after_block = mark in _ENDS.values() and (mark != ")" or self.open[-1:] == [")"])
        if mark in (")", "esac"):
            self.in_patterns = False
        elif mark in (";;", ";&", ";;&") or (self.recent[0], mark) == ("case", "in"):
            self.in_patterns = True
        if mark in _ENDS:
            self.open.append(_ENDS[mark])
        elif self.open[-1:] == [mark]:
            self.open.pop()
        if mark != "\n":
            self.recent = self.recent[1], mark
        self.marks.append(mark)
        self.length += len(mark) + 1

    def allows(self, keyword: str) -> bool:
        if self.in_patterns:
            return keyword == "esac"
        if keyword == "in":
            return self.recent[0] in ("for", "case")
        return self.at_command or self.recent[0] == "function" or (self.recent[0], keyword) == ("for", "do")

    @property
    def at_command(self) -> bool:
        last = self.marks[-1] if self.marks else ""
        return not last[1:].isdigit() and last not in ("for", "case", "in", "function")


class ShellScanner(WordScanner):
    def program(self, bracketed: bool = False) -> Program:
        """Read to the end, or if `bracketed`, to after the closing bracket."""
        self.depth += 1
        limits.check_nesting(self.depth)
        start, outline = self.at, _Outline()
        documents: list[tuple[Redirect, str]] = []
        while self.match(_BLANK) and self.at < len(self.text):
            if bracketed and self.sees(")") and not outline.open:
                break
            self._next(outline, documents)
        if bracketed:
            self.close(")", start)
        self.depth -= 1
        outline.program.outline = " ".join(outline.marks) + "\n"
        outline.program.fault = self.fault
        return outline.program

    def _next(self, outline: _Outline, documents: list[tuple[Redirect, str]]) -> None:
        start = self.at
        if plain := self.match(_PLAIN):
            text = self.source.slice(start, self.at)
            self._add(outline, Argument([Text(text, False)], plain[0], fixed=text), start)
        elif self.sees("((") and (outline.at_command or outline.recent[1] == "for"):
            self.at += 2
            self._add(outline, self.arithmetic(), start)
        elif control := self.match(_CONTROL):
            outline.add(_SAME_AS.get(control[0], control[0]))
            while control[0] == "\n" and documents:
                self._document(*documents.pop(0))
        elif found := self.match(_REDIRECT):
            redirect = self._redirect(found, documents)
            if outline.after_block:
                outline.program.redirects.setdefault(outline.length - 1, []).append(redirect)
            else:
                self._add(outline, redirect, start)
        elif (keyword := _KEYWORD.match(self.text, start)) and outline.allows(keyword[0]):
            self.at = keyword.end()
            if keyword[0] == "do" and not outline.at_command:
                outline.add(";")
            if keyword[0] in _ENDS.values() and outline.open[-1:] != [keyword[0]]:
                self.fault = self.fault or self.source.locate(start)
            outline.add(keyword[0])
        elif outline.at_command and self.skip("[[ "):
            self._add(outline, self._test(), start)
        else:
            self._add(outline, self._argument(), start)

    def _add(self, outline: _Outline, token: Token, start: int) -> None:
        outline.add_word(f"w{len(outline.program.tokens)}")
        outline.program.tokens.append(token)
        outline.program.places.append(self.source.locate(start))

    def _argument(self) -> Argument:
        start = self.at
        if self.skip("<("):
            return Argument([Substitution(self.program(bracketed=True), True, as_file=True)], "<(")
        if self.sees(tuple(WORD_ENDS)):  # a stray operator
            return Argument([Text(self.advance(1), False)], "")
        if not (name := self.match(_ASSIGNED)):
            word = self.word()
            return Argument(word, self.text[start : self.at], fixed=_fixed(word))
        index = self.word("]", quoted=True) if self.skip("[") else None
        self.skip("]")
        appends = self.skip("+")
        self.skip("=")
        head = Text(self.source.slice(start, self.at), False)
        items = self._items() if self.skip("(") else None
        value = self.word()
        return Argument([head, *value], head.source.text, Assignment(name[0], index, appends, value, items))

    def _items(self) -> list[Argument]:
        self.depth += 1
        limits.check_nesting(self.depth)
        start, items = self.at, []
        while self.match(_BLANK_LINES) and self.at < len(self.text) and not self.sees(")"):
            items.append(self._argument())
        self.close(")", start)
        self.depth -= 1
        return items

    def _test(self) -> Test:
        start = self.at
        arguments: list[Argument] = []
        while self.match(_BLANK_LINES) and self.at < len(self.text) and not self.sees("]]"):
            if arguments and arguments[-1].raw == "=~":
                arguments.append(Argument(self.word(" \t\n"), ""))
            elif (operator := self.take(_TEST_OPERATOR)).text:
                arguments.append(Argument([Text(operator, False)], operator.text))
            else:
                arguments.append(self._argument())
        self.close("]]", start)
        return Test(arguments)

    def _redirect(self, found: re.Match[str], documents: list[tuple[Redirect, str]]) -> Redirect:
        if self.sees("("):  # `>(command)`: what it does with the output is of no interest
            self.at += 1
            self.program(bracketed=True)
            return Redirect(found[1], ">&", [])
        target = Argument([], "") if self.sees(">(") else self._argument()
        redirect = Redirect(found[1], found[2], target.word)
        if redirect.operator in ("<<", "<<-"):
            documents.append((redirect, target.raw))
        return redirect

    def _document(self, redirect: Redirect, delimiter: str) -> None:
        tabs = "\t*" if redirect.operator == "<<-" else ""
        bare = re.sub(r"['\"\\]", "", delimiter)
        last_line = re.compile(f"^{tabs}{re.escape(bare)}$", re.MULTILINE).search(self.text, self.at)
        body = self.advance((last_line.start() if last_line else len(self.text)) - self.at)
        self.match(_LINE)
        if tabs:
            body = substitute(body, r"(?m)(?<!\\\n)^\t+", lambda _: "")
        if bare == delimiter:
            redirect.target = ShellScanner(body, self.depth).word("", quoted=True, document=True)
        else:
            redirect.target = [Text(body, True)]
