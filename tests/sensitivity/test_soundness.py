"""Seeded expressions over a raw line, run on the warehouse: one that is clear never depends on the phone."""

import json
import random

from tests.checks.conftest import shop  # noqa: F401
from tests.sensitivity.code import load

PATHS = [
    "$.user",
    "$.phone",
    "$.os",
    "$.age",
    "$.user.phone",
    "$.user.age",
    "$.all[0]",
    "$.all",
    "$.all[1].os",
]
FORMS = [
    *["get_json_object({0}, '{path}')"] * 8,
    *("nvl({0}, {1})", "trim({0})", "lower({0})", "concat({0}, {1})", "if({0} like '%138%', {1}, 'n')"),
    *("replace({0}, 'phone', 'age')", "split({0}, ',')[1]", "cast({0} as string)", "array({0}, {1})[1]"),
]


def expression(dice, depth):
    if not depth:
        return "line"
    parts = [expression(dice, dice.randrange(depth)) for _ in range(2)]
    return dice.choice(FORMS).format(*parts, path=dice.choice(PATHS))


def test_what_is_clear_is_the_same_whatever_the_phone(shop):  # noqa: F811
    dice = random.Random(14)
    values = list(dict.fromkeys(expression(dice, 4) for _ in range(200)))
    tagged = load(
        f"""create table log (line string);
        create table p as select get_json_object(line, '$.user.phone') phone from log;
        create table o as select {", ".join(f"{value} c{n}" for n, value in enumerate(values))} from log;"""
    )
    shop.create("log", "line string", dated=False)
    answers = []
    for phone in ("13800001111", "15900002222"):
        line = {"os": "ios", "user": {"phone": phone, "age": 7}, "all": [{"age": 1}, {"os": "x"}]}
        shop.load("log", None, [(json.dumps(line),)])
        answers += shop.session.execute(f"select {', '.join(values)} from log")
    differing = {f"o.c{n}" for n, (one, other) in enumerate(zip(*answers, strict=True)) if one != other}
    assert len(differing) > 20
    assert differing <= tagged
    assert sum(f"o.c{n}" not in tagged for n in range(len(values))) > 20
