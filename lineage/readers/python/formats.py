"""Values as text: `str`, `repr`, `%`, `format` and `string.Template`."""

import re
from datetime import date
from typing import TYPE_CHECKING

from lineage.readers.python import containers
from lineage.readers.python.conditions import is_counted
from lineage.readers.python.state import SCALARS
from lineage.readers.python.values import MISSING, OTHERS, Keywords, Model, Text, Unknown, Value
from lineage.readers.shell.values import substitute
from lineage.sql.source import Source

if TYPE_CHECKING:
    from lineage.readers.python.interpreter import Python

_PERCENT = re.compile(r"%(?:\((?P<key>[^()]*)\))?(?P<spec>[-#0 +]*\d*(?:\.\d+)?)[hlL]?(?P<kind>.?)", re.S)
_FIELD = re.compile(
    r"\{\{|\}\}|\{(?P<name>[^{}!:.\[]*+)(?P<path>[^{}!:]*+)(?:!(?P<how>\w))?"
    r"(?::(?P<spec>(?:[^{}]|\{[^{}]*\}|(?!))*+))?\}"
)
_STEP = re.compile(r"\.(\w+)|\[([^\]]*)\]")
_TEMPLATE = re.compile(r"\$(?:\$|([A-Za-z_]\w*)|\{([A-Za-z_]\w*)\})", re.ASCII)
_BRACKETS: dict[type, str] = {list: "[]", tuple: "()", dict: "{}"}


def text(py: "Python", value: Value) -> str:
    """`str(value)`"""
    if isinstance(value, Model):
        value = value.text(py)
    if isinstance(value, str):
        return value
    if isinstance(value, Unknown):
        return py.symbol(value)
    return str(value) if isinstance(value, SCALARS) else represented(py, value)


def represented(py: "Python", value: Value) -> str:
    """`repr(value)`"""
    py.step()
    if isinstance(value, str):
        return _quoted(value)
    if isinstance(value, SCALARS):
        return repr(value)
    if type(value) not in _BRACKETS or not is_counted(value):
        return py.symbol(value if isinstance(value, Unknown) else py.unknown("object"))
    parts: list[str]
    if isinstance(value, dict):
        parts = [py.joined([represented(py, k), ": ", represented(py, v)]) for k, v in value.items()]
    else:
        parts = [represented(py, each) for each in value]
    start, end = list(_BRACKETS[type(value)])
    lone = "," if isinstance(value, tuple) and len(value) == 1 else ""
    return py.joined([start, *[each for part in parts for each in (", ", part)][1:], lone, end])


def _quoted(value: str) -> str:
    """`repr` writes a symbol as an escape, which is undone here."""
    return re.sub(r"\\\\|\\U(0010\w{4})", lambda m: chr(int(m[1], 16)) if m[1] else m[0], repr(str(value)))


def formatted(py: "Python", value: Value, spec: str, conversion: str = "") -> str:
    """`format(value, spec)`, after `!r` or `!s`."""
    if conversion:
        value = text(py, value) if conversion == "s" else represented(py, value)
    if not spec or (spec == "s" and isinstance(value, str)) or (spec in "sd" and isinstance(value, Unknown)):
        return text(py, value)
    if isinstance(value, Model):
        return text(py, value.text(py, spec))
    if py.is_known([value, spec]) and (isinstance(value, date) or not re.search(r"\d{5}", spec)):
        try:
            return format(value, spec)
        except (TypeError, ValueError, OverflowError):
            pass
    return py.symbol(py.derived("format", value, spec))


def percent(py: "Python", template: str, given: Value) -> str:
    rest = list(given) if isinstance(given, tuple) else [given]
    counted = is_counted(rest) and not (isinstance(given, Unknown) and template.count("%") > 1)

    def fill(found: re.Match[str]) -> Source | str:
        spec, kind = found["spec"], found["kind"]
        if kind == "%":
            return "%"
        if found["key"] is not None:
            value = py.item(given, found["key"])
        elif not counted:
            value = py.unknown(given.name if isinstance(given, Unknown) else "value")
        else:
            value = rest.pop(0) if rest else py.fail("TypeError", "value")
        return py.source(_converted(py, value, spec, kind))

    return Text.of(substitute(py.source(template), _PERCENT, fill))


def _converted(py: "Python", value: Value, spec: str, kind: str) -> str:
    if kind in ("s", "r"):
        value, kind = text(py, value) if kind == "s" else represented(py, value), "s"
        if not spec:
            return value
    if isinstance(value, Model | Unknown) and kind in ("d", "i"):
        return formatted(py, value, f"{spec}d")
    if py.is_known(value) and isinstance(value, str | int | float) and not re.search(r"\d{5}", spec):
        try:
            return f"%{spec}{kind}" % value
        except (TypeError, ValueError, OverflowError):
            pass
    return py.symbol(py.derived("format", value, spec))


def braces(py: "Python", template: str, arguments: list[Value], keywords: Value) -> str:
    """`template.format(*arguments, **keywords)`"""
    positions, source = iter(range(len(template))), py.source(template)

    def fill(found: re.Match[str]) -> Source:
        name = found["name"]
        if name is None:
            return source.slice(found.start(), found.start() + 1)
        if name and not name.isdecimal():
            value = _named(py, keywords, name)
        else:
            value = containers.item(py, arguments, int(name[:9]) if name else next(positions))
        for attribute, key in _STEP.findall(found["path"]):
            index = int(key[:9]) if key.isdecimal() else key
            value = py.attribute(value, attribute) if attribute else py.item(value, index)
        spec = _FIELD.sub(lambda inner: fill(inner).text, found["spec"] or "")
        return py.source(formatted(py, value, spec, found["how"] or ""))

    return Text.of(substitute(source, _FIELD, fill))


def _named(py: "Python", keywords: Value, name: str) -> Value:
    if isinstance(keywords, dict) and name not in keywords and OTHERS in keywords:
        return py.unknown(name)
    return py.item(keywords, name)


class Template(Model):
    acts = False

    def __init__(self, py: "Python", template: Value) -> None:
        self.py_template = text(py, template)

    def py_substitute(self, py: "Python", mapping: Value = None, /, **keywords: Value) -> str:
        return self._filled(py, mapping, keywords, safe=False)

    def py_safe_substitute(self, py: "Python", mapping: Value = None, /, **keywords: Value) -> str:
        return self._filled(py, mapping, keywords, safe=True)

    def _filled(self, py: "Python", mapping: Value, keywords: Keywords, safe: bool) -> str:
        def fill(found: re.Match[str]) -> Source | str:
            if not (name := found[1] or found[2]):
                return "$"
            values = keywords if name in keywords or mapping is None else mapping
            if isinstance(values, dict) and OTHERS not in values:
                return py.source(
                    text(py, containers.look_up(py, values, name, found[0] if safe else MISSING))
                )
            return py.source(text(py, _named(py, values, name)))

        return Text.of(substitute(py.source(self.py_template), _TEMPLATE, fill))
