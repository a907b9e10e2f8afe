"""Paths into a value, such as a line of JSON, and whether two of them can hold the same data.

A path is a list of steps. Each step's first character says what it does. A function's step goes on with the
digest of its call, so two paths share that step only if they compute the same thing.
"""

import re

Path = tuple[str, ...]

KEY = "."  # a JSON key, a struct's field or a map's key
PIECE = "#"  # a position in what `split` returns
SPLIT = "/"
FUNCTION = "!"  # of this column alone
MIX = "+"  # a function of several columns
TEST = "?"  # it only chooses among other values, as the condition of an IF does
CALLS = (SPLIT, FUNCTION, MIX, TEST)

# Hive reads a JSON key only as far as its first odd character, so `$.phone!` is `$.phone`.
_PLAIN_KEY = re.compile(r"[a-zA-Z0-9_-]+|[^\x00-\x7f]\w*")
_JSON_STEP = re.compile(r"\.([^.\[]+)|\[(\d+|\*)\]")


def key(name: str) -> Path | None:
    """The path to a key, or None if it is not certain which key the name means.

    A number is no step at all: the items of an array are taken to be alike.
    """
    if not _PLAIN_KEY.fullmatch(name):
        return None
    return () if name.isdecimal() else (KEY + name.lower(),)


def of_json(text: str) -> Path:
    """What `get_json_object` takes, as far as Hive and Spark agree. The rest counts as a function."""
    steps: Path = ()
    at = 1
    while text.startswith("$") and (step := _JSON_STEP.match(text, at)):
        if (more := key(step[1]) if step[1] else ()) is None:
            break
        steps, at = steps + more, step.end()
    return steps if text.startswith("$") and at == len(text) else (*steps, FUNCTION + text)


def within(taken: Path, part: Path) -> Path | None:
    """Where `part` of a value is found in what the path `taken` gives. None if it is provably not there."""
    for one, other in zip(taken, part, strict=False):
        if one != other:
            return None if one[0] == other[0] and one[0] in (KEY, PIECE) else ()
    return part[len(taken) :]


def is_part(path: Path) -> bool:
    return has(path, KEY) or has(path, PIECE)


def has(path: Path, kind: str) -> bool:
    return any(step[0] == kind for step in path)
