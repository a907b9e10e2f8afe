"""The SQL that is read, with a date filled in, is the SQL that bash sends to a recording `hive`."""

import random
from datetime import date, timedelta
from pathlib import Path

import pytest

from tests.lineage.readers.shell.reading import assert_same_as_bash

FORMS = dict(
    form.split("\n", 1) for form in Path(__file__).with_name("forms.txt").read_text().split("=== ")[1:]
)
LITERALS = ["a", "t_1", "x-y", "中", "1", ",", "."]
IN_QUOTES = [" ", "\n", "'", ";", "#", "(", ")", r"\$", r"\"", r"\\", r"\`", r"\d", "\\\n", "$ ", "|"]
OPERATORS = ["", ":1", ":2:3", ": -2", "#*_", "%-*", "##*,", "%%.*", "//-/", "/a/b c", ":-z", ":+z"]
SHIFTS = [
    "-1 day",
    "+40 days",
    "-1 month",
    "1 month ago",
    "+1 year",
    "-1 month -1 day",
    "2 weeks",
    "-30 hours",
]


@pytest.mark.parametrize("name", FORMS)
def test_form(name, tmp_path):
    assert_same_as_bash(tmp_path, FORMS[name])


def test_other_files(tmp_path):
    script = """
        here=$(cd "$(dirname "$0")"; pwd)
        source $here/conf/env.sh
        sh conf/../jobs/one.sh $1 && ./jobs/one.sh other
        for f in $here/sql/*.sql; do hive -f $f; done
        for f in $(ls $here/sql/*.sql); do hive -f $f; done
        ls -1 sql | while read f; do hive -f sql/$f; done
        export db; envsubst < sql/b.sql | hive
        run "$(basename $0 .sh)"
    """
    others = {
        "conf/env.sh": 'db=shop\nrun() { hive -e "use $db; $1"; }\nreturn\ndb=never',
        "jobs/one.sh": '#!/bin/bash\nhive -e "one $1 ${db:-unexported}"; exit',
        "sql/a.sql": "select 'a'",
        "sql/b.sql": "select '${db}'",
    }
    assert_same_as_bash(tmp_path, script, others)


def expansion(chance, depth):
    name = chance.choice("abc")
    if depth and chance.random() < 0.3:
        return f"$(echo {word(chance, depth - 1)} {word(chance, depth - 1)})"
    return f"${{{name}{chance.choice(OPERATORS)}}}"


def word(chance, depth=2):
    def quoted():
        pieces = [chance.choice([*LITERALS, *IN_QUOTES, *[expansion(chance, depth)] * 6]) for _ in range(4)]
        return f'"{"".join(pieces)}"'

    kinds = [
        quoted,
        quoted,
        lambda: chance.choice(LITERALS),
        lambda: "'$a \\ \"'",
        lambda: expansion(chance, depth),
    ]
    return "".join(chance.choice(kinds)() for _ in range(chance.randint(1, 3)))


def statement(chance, depth=2):
    name, date_format = chance.choice("abc"), chance.choice(["%F", "%Y%m%d", "%Y-%m-01"])
    simple = [
        lambda: f'{name}={word(chance)}; {name}="${{{name}:0:30}}"',
        lambda: f'd=$(date -d "$d {chance.choice(SHIFTS)}" +{date_format}); hive -e "$d"',
        lambda: f'v={word(chance)}; hive -e "$v"',
        lambda: f"echo = {word(chance)} | hive",
        lambda: f"hive <<EOF\n  {expansion(chance, 1)} {chance.choice(IN_QUOTES)}.\nEOF\n:",
    ]
    nested = [
        lambda: f"for {name} in p_q {word(chance, 0)}; do\n{statement(chance, depth - 1)}\ndone",
        lambda: f'if [ -n "${name}" ]; then {statement(chance, depth - 1)}; else {statement(chance, 0)}; fi',
        lambda: f"f{depth}() {{ local {name}=$1; {statement(chance, depth - 1)}; }}; f{depth} {word(chance)}",
        lambda: f"( {statement(chance, depth - 1)} )",
    ]
    return chance.choice(simple + nested if depth else simple)()


@pytest.mark.parametrize("seed", range(20))
def test_generated_script(seed, tmp_path):
    chance = random.Random(seed)
    lines = ["d=$1 a=ods_a-b b='x  y' c=", *(statement(chance) for _ in range(10)), 'hive -e "$d $a $b $c"']
    day = date(2024, chance.randint(1, 12), 1) - timedelta(chance.randint(0, 2))
    assert_same_as_bash(tmp_path, "\n".join(lines), day=day)


def test_appending_to_a_file_with_a_namesake(tmp_path):
    script = "mkdir out; for f in a.sql out/a.sql sql/a.sql; do echo new >> $f; hive -f $f; done"
    assert_same_as_bash(tmp_path, script, {"sql/a.sql": "old\n"})
