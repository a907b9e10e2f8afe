"""The tools that read lines and print lines. Each raises UnknowableError for a use that it does not cover."""

import re
from collections.abc import Callable
from functools import partial
from itertools import groupby

from lineage.readers.shell import limits
from lineage.readers.shell.gnu_date import format_checked_by
from lineage.readers.shell.state import ShellState
from lineage.readers.shell.symbols import SYMBOL
from lineage.readers.shell.values import (
    EMPTY,
    UnknowableError,
    chomp,
    compile_regex,
    join,
    lines,
    pieces,
    posix_regex,
    substitute,
    tail,
    unescape,
)
from lineage.sql.source import Source

NEWLINE = Source("\n")
_AWK_PROGRAM = re.compile(r"\s*(?:/([^/]+)/)?\s*\{\s*print\b([^;{}]*)[\s;]*\}\s*")
_AWK_TERM = re.compile(r"""\$(\d\d?|NF)|"([^"\\]*)"|substr\(\$(\d), *([1-9]\d*), *(\d+)\)|(,)|(\S)""")


def options(arguments: list[Source], valued: str = "") -> tuple[dict[str, Source], list[Source]]:
    """One-letter options, of which those in `valued` take a value, and the other arguments."""
    flags, others = {}, []
    rest = iter(arguments)
    for argument in rest:
        if not re.match(r"-\w", argument.text):
            others.append(argument)
            continue
        for end, letter in enumerate(argument.text[1:], 2):
            flags[letter] = EMPTY
            if letter in valued:
                flags[letter] = tail(argument, end) if argument.text[end:] else next(rest, EMPTY)
                break
    return flags, others


def grep(state: ShellState, arguments: list[Source]) -> Source:
    flags, (wanted, *names) = options(arguments)
    text = _input(state, names)
    state.reading.hint_date(text.text.strip(), format_checked_by(wanted.text))
    if set(flags) - set("EqviFPwx") or state.symbols.is_unknown(wanted.text):
        raise UnknowableError
    extended = "E" in flags or "P" in flags
    regex = re.escape(wanted.text) if "F" in flags else posix_regex(wanted.text, extended)
    if "x" in flags or "w" in flags:
        regex = f"^(?:{regex})$" if "x" in flags else rf"(?<!\w)(?:{regex})(?!\w)"
    pattern = compile_regex(regex, re.IGNORECASE if "i" in flags else 0)

    def kept(line: str) -> bool:
        return bool(pattern.search(line)) != ("v" in flags)

    found = [line for line in lines(text) if state.symbols.for_every_date(kept, chomp(line).text)]
    return as_lines([chomp(line) for line in found])


def _input(state: ShellState, names: list[Source]) -> Source:
    return join(state.content(name.text) for name in names) if names else state.take_input()


def _known_input(state: ShellState, names: list[Source]) -> Source:
    text = _input(state, names)
    state.reading.spend(text.text.count("\n") // 10)
    if state.symbols.is_unknown(text.text):
        raise UnknowableError
    return text


def as_lines(values: list[Source]) -> Source:
    return join(piece for value in values for piece in (value, NEWLINE))


def _tr(state: ShellState, arguments: list[Source]) -> Source:
    def characters(written: Source) -> str:
        text = unescape(written, quotes=True).text.replace("[:upper:]", "A-Z").replace("[:lower:]", "a-z")
        return re.sub(r"(\w)-(\w)", lambda m: "".join(map(chr, range(ord(m[1]), ord(m[2]) + 1))), text)

    flags, sets = options(arguments)
    text, old = _known_input(state, []), characters(sets[0])
    if set(flags) - {"d"} or "[:" in old or state.symbols.could_match_digits(old, text.text):
        raise UnknowableError
    new = "" if "d" in flags else characters(sets[1])
    return substitute(
        text, f"[{re.escape(old)}]", lambda found: new and new[min(old.rindex(found[0]), len(new) - 1)]
    )


def _cut(state: ShellState, arguments: list[Source]) -> Source:
    flags, names = options(arguments, "bcdf")
    if set(flags) - set("bcdf"):
        raise UnknowableError
    ranges = (flags.get("f") or flags.get("c") or flags["b"]).text.split(",")
    bounds = [(int(each.split("-")[0] or 1), int(each.split("-")[-1] or limits.VALUE)) for each in ranges]
    mark = flags["d"].text if "d" in flags else "\t" if "f" in flags else ""

    def cut(line: Source) -> Source:
        if mark not in line.text:
            return line
        cells = pieces(line, f"(?:^|(?<={re.escape(mark)}))[^{re.escape(mark)}]*" if mark else ".")
        return join((cell for n, cell in enumerate(cells, 1) if any(a <= n <= b for a, b in bounds)), mark)

    return as_lines([cut(line) for line in _rows(state, names)])


def _awk(state: ShellState, arguments: list[Source]) -> Source:
    flags, (program, *names) = options(arguments, "F")
    mark = flags["F"].text.strip(" ") if "F" in flags else ""
    parts = _AWK_PROGRAM.fullmatch(program.text)
    if not parts or len(mark) > 1 or set(flags) - {"F"}:
        raise UnknowableError
    wanted = compile_regex(posix_regex(parts[1] or "", extended=True))
    cell = f"(?:^|(?<={re.escape(mark)}))[^{re.escape(mark)}]*" if mark else r"\S+"
    rows = [
        [line, *pieces(line, cell)]
        for line in _rows(state, names)
        if state.symbols.for_every_date(lambda text: bool(wanted.search(text)), line.text)
    ]
    terms = _AWK_TERM.findall(parts[2].strip() or "$0")
    return as_lines([join(_awk_term(state, term, row) for term in terms) for row in rows])


def _awk_term(state: ShellState, term: tuple[str, ...], row: list[Source]) -> Source:
    column, literal, cut_column, start, length, comma, other = term
    if other:
        raise UnknowableError
    if not (column or cut_column):
        return state.made(" " if comma else literal)
    value = row[-1] if column == "NF" else join(row[int(column or cut_column) :][:1])
    return value.slice(int(start) - 1, int(start) - 1 + int(length)) if start else value


def _rows(state: ShellState, names: list[Source]) -> list[Source]:
    return [chomp(line) for line in lines(_known_input(state, names))]


def _end(first: bool, state: ShellState, arguments: list[Source]) -> Source:
    """`head`, or else `tail`."""
    flags, names = options([substitute(each, r"^-(?=\d+$)", lambda _: "-n") for each in arguments], "n")
    count = flags["n"].text if "n" in flags else "10"
    if set(flags) - {"n"} or len(names) > 1:
        raise UnknowableError
    rows = lines(_known_input(state, names))
    start = int(count) - 1 if count.startswith("+") else len(rows) - abs(int(count))
    return join(rows[: int(count)] if first else rows[max(start, 0) :])


def _sort(state: ShellState, arguments: list[Source]) -> Source:
    flags, names = options(arguments)
    rows = _rows(state, names)
    if set(flags) - set("ur") or SYMBOL.search("".join(row.text for row in rows)):
        raise UnknowableError
    text = as_lines(sorted(rows, key=lambda row: row.text, reverse="r" in flags))
    return _without_repeats(text) if "u" in flags else text


def _without_repeats(text: Source) -> Source:
    return as_lines([next(same) for _, same in groupby(map(chomp, lines(text)), lambda row: row.text)])


def _uniq(state: ShellState, arguments: list[Source]) -> Source:
    if arguments:
        raise UnknowableError
    return _without_repeats(_known_input(state, []))


def _wc(state: ShellState, arguments: list[Source]) -> Source:
    if [each.text for each in arguments] != ["-l"]:
        raise UnknowableError
    return as_lines([state.made(str(_known_input(state, []).text.count("\n")))])


def _paste(state: ShellState, arguments: list[Source]) -> Source:
    flags, names = options(arguments, "d")
    mark = flags["d"].text if "d" in flags else "\t"
    if "s" not in flags or len(mark) != 1 or len(names) > 1:
        raise UnknowableError
    return as_lines([join(_rows(state, names), mark)])


FILTERS: dict[str, Callable[[ShellState, list[Source]], Source]] = {
    "cat": _input,
    "tr": _tr,
    "cut": _cut,
    "awk": _awk,
    "head": partial(_end, True),
    "tail": partial(_end, False),
    "sort": _sort,
    "uniq": _uniq,
    "wc": _wc,
    "paste": _paste,
}
