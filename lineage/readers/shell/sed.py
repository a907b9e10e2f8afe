"""`sed`, as scripts use it to fill in SQL templates: substitutions, and picking lines."""

import re

from lineage.readers.shell.state import ShellState
from lineage.readers.shell.values import (
    EMPTY,
    UnknowableError,
    chomp,
    compile_regex,
    join,
    lines,
    posix_regex,
    substitute,
)
from lineage.sql.source import Source

_COMMAND = re.compile(
    r"[\s;]*+(?:s(?P<mark>[^\\\n])(?P<old>(?:\\.|(?!(?P=mark)).|(?!))*+)(?P=mark)"
    r"(?P<new>(?:\\.|(?!(?P=mark)).|(?!))*+)(?P=mark)(?P<flags>[giIp]*)"
    r"|(?:/(?P<address>(?:\\.|[^/]|(?!))++)/|(?P<first>\d+)(?:,(?P<last>\d+|\$))?)(?P<action>[dp]))\s*(?:;|$)",
    re.MULTILINE,
)


def sed(state: ShellState, arguments: list[Source]) -> Source:
    scripts, names, flags = [], [], ""
    rest = iter(arguments)
    for argument in rest:
        if argument.text == "-e":
            scripts.append(next(rest, EMPTY))
        elif option := re.match(r"--?([^i]*i?)", argument.text):  # what follows -i is a backup's suffix
            flags += option[1]
        else:
            names.append(argument.text)
    script = join(scripts, "\n").text if scripts else names.pop(0)

    def edited(text: Source) -> Source:
        if set(flags) - set("rEin"):
            raise UnknowableError
        return _edit(state, text, script, flags)

    if "i" not in flags:
        return edited(join(map(state.content, names)) if names else state.take_input())
    for name in names:
        try:
            state.write(name, edited(state.content(name)))
        except UnknowableError:
            state.spoil(name, "sed")
    return EMPTY


def _edit(state: ShellState, text: Source, script: str, flags: str) -> Source:
    position = 0
    while script[position:].strip():
        if not (command := _COMMAND.match(script, position)):
            raise UnknowableError
        prints = "p" in (command["action"] or command["flags"])
        alone = not position and not script[command.end() :].strip()
        if prints != ("n" in flags) or ((prints or command["first"]) and not alone):
            raise UnknowableError
        state.reading.spend(1 + text.text.count("\n") // 10)
        rows, pattern = lines(text), _pattern(state, text, command, extended=bool(set(flags) & set("rE")))
        chosen = [_is_chosen(number, row, pattern, command) for number, row in enumerate(rows, 1)]
        text = join(
            _edit_line(row, pattern, command) if is_chosen else row
            for row, is_chosen in zip(rows, chosen, strict=True)
            if is_chosen or not prints
        )
        position = command.end()
    return text


def _is_chosen(number: int, line: Source, pattern: re.Pattern[str], command: re.Match[str]) -> bool:
    if not command["first"]:
        return bool(pattern.search(line.text.removesuffix("\n")))
    first, last = int(command["first"]), command["last"]
    return number == first or (number > first and (last == "$" or number <= int(last or 0)))


def _pattern(state: ShellState, text: Source, command: re.Match[str], extended: bool) -> re.Pattern[str]:
    old, symbols = command["address"] or command["old"] or "", state.symbols
    if (
        symbols.kind(chomp(text).text)
        or symbols.is_unknown(old)
        or symbols.could_match_digits(old, text.text)
    ):
        raise UnknowableError
    if command["mark"]:
        old = old.replace("\\" + command["mark"], f"[{command['mark']}]")
    if not extended:  # only at the end is a dollar an anchor
        old = re.sub(r"\\.|\[[^\]]*\]|(\$)(?!$|\\[)|])", lambda found: r"\$" if found[1] else found[0], old)
    ignore_case = "i" in (command["flags"] or "").lower()
    return compile_regex(posix_regex(old, extended), re.IGNORECASE if ignore_case else 0)


def _edit_line(line: Source, pattern: re.Pattern[str], command: re.Match[str]) -> Source:
    if command["action"]:
        return EMPTY if command["action"] == "d" else line
    count = int("g" not in command["flags"])
    new = substitute(chomp(line), pattern, lambda found: _replacement(command["new"], found), count)
    return join([new, Source("\n")]) if line.text.endswith("\n") else new


def _replacement(template: str, found: re.Match[str]) -> str:
    def piece(mark: re.Match[str]) -> str:
        if mark[0] == "&" or mark[1].isdigit():
            return found[int(mark[1] or 0)] or ""
        if mark[1] in "ULEul":  # changes of letter case
            raise UnknowableError
        return {"n": "\n", "t": "\t"}.get(mark[1], mark[1])

    return re.sub(r"&|\\(.)", piece, template)
