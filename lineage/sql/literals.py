"""SQL string literals: the patterns that find them, and how to write and read one.

The patterns capture nothing, so they can be part of larger ones, inside `(?:…)`. Compile with `re.DOTALL`.
"""

import re

SINGLE_QUOTED = r"'(?:[^'\\]|\\.)*'"
STRING = SINGLE_QUOTED + r'|"(?:[^"\\]|\\.)*"'  # Hive takes either kind of quote
# A string or a name in backticks, in a script that may have an unclosed quote. As in Hive's own client,
# a `;` at the end of a line ends the statement even then, so no match runs past one.
# An escaped quote opens no string, or each would be tried to the end of the text.
QUOTED = (
    "|".join(rf"{q}(?<!\\{q})(?:[^{q}\\;]++|\\.|;(?![ \t\r]*\n)|(?!))*+{q}" for q in "'\"") + r"|`[^`\n]*`"
)


def literal(text: str) -> str:
    """A HiveQL string that holds exactly this text. Hive would expand a plain `${…}` even inside one."""
    return "'" + re.sub(r"[\\']|(?<=\$)\{", r"\\\g<0>", text) + "'"


def text_of(written: str) -> str:
    """The text that `literal` made this string from."""
    return re.sub(r"\\(.)", r"\1", written[1:-1], flags=re.DOTALL)


def unquote(written: str) -> str:
    r"""A comment or path in a script, without its quotes. Escapes such as `\t` stay as they were typed."""
    return re.sub(r"\\(['\"\\;])", r"\1", written[1:-1])


def standard_literal(text: str) -> str:
    """A string in standard SQL, where a backslash is no escape. Never send one to Hive or Spark."""
    return "'" + text.replace("'", "''") + "'"
