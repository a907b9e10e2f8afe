"""Both back ends give the values in expressions.tsv."""

from decimal import Decimal
from pathlib import Path

import pytest

from apps.warehouses.session import SqlError
from emulator.hiveql.functions.registry import FUNCTIONS
from emulator.hiveql.syntax import parse

LINES = (Path(__file__).parent / "expressions.tsv").read_text(encoding="utf-8").splitlines()
EXPECTED = dict(line.split("\t") for line in LINES if not line.startswith("#"))
BATCH = 60


def spelt(value):
    return f"{value:f}BD" if isinstance(value, Decimal) else repr(value)


def test_expressions(session):
    expressions, values = list(EXPECTED), []
    for start in range(0, len(expressions), BATCH):
        values += session.execute(f"select {', '.join(expressions[start : start + BATCH])}")[0]
    assert dict(zip(expressions, map(spelt, values), strict=True)) == EXPECTED


def test_every_function_is_compared_with_hive():
    compared = {function.body for name, function in FUNCTIONS.items() if any(name in e for e in EXPECTED)}
    assert [name for name, function in FUNCTIONS.items() if function.body not in compared] == []


@pytest.mark.parametrize(
    ("sql", "named"),
    [
        ("select soundex('a')", "(?i)soundex"),
        ("select reflect('java.lang.Math', 'abs', 1)", "reflect"),
        ("select * from read_text('notes.txt')", "(?i)read_text"),
        ("select cast('abc' as varchar(2))", "varchar"),
        ("select 2147483647 + 1", "Overflow"),
        ("select 'a' rlike '(?=a)'", "regexp|perl"),
        ("select 'a' rlike '[a-z&&[^b]]'", "&&"),
        ("select regexp_extract('a', '(b)?a', 1)", "optional group"),
        ("select get_json_object('{\"a\":[{\"n\":1}]}', '$.a.n')", "key of an array"),
        ("select get_json_object('{\"n\":1} x', '$.n')", "after its end"),
        ("select date_format('2020-01-01', 'YYYY')", "YYYY"),
        ("select date_add('0000-00-00', 1)", "1583"),
        ("select unix_timestamp('2020-02-30 00:00:00')", "malformed"),
        ("select upper('ß')", "special letter"),
        ("select (select 1)", "SELECT 1"),
        ("select 1 a order by 1", "ORDER BY 1"),
        ("select a from (select 1 a, 2 b) t group by a having count(distinct b) = 1", "HAVING.*DISTINCT b"),
        ("select 1 a, a + 1", "no column a"),
        ("select substr('a')", r"substr\(string\)"),
        ("set hive.groupby.position.alias=true", "position.alias"),
        ("add jar /udf.jar", "add jar"),
        ("select 1; select 2", "one SQL statement"),
        ("select " + "1 + " * 5000 + "1", "too large|too deeply"),
    ],
    ids=lambda value: value[:40],
)
def test_what_is_not_shown_equal_is_refused_by_name(embedded, sql, named):
    with pytest.raises(SqlError, match=named):
        embedded.execute(sql)


@pytest.mark.parametrize(
    ("call", "first", "last"),
    [
        ("date_format(date_add({}, 1), 'yyyy-MM-dd')", "'2020-01-01'", "2020-01-13"),
        ("add_months({}, 1)", "'2020-01-31'", "2021-01-31"),
        ("date_format({}, 'yyyy-MM-dd HH:mm')", "'2020-01-01 03:04:05'", "2020-01-01 00:00"),
        ("cast(cast({} as timestamp) as string)", "'2020-01-01'", "2020-01-01 00:00:00"),
        ("nullif({}, '$0')", "'$1'", "$1"),
        ("reverse(reverse({}))", "'ab中'", "ab中"),
        ("case {} when 1 then 2 when 2 then 3 when 3 then 1 end", "2", 2),
        ("if({} between 1 and 2, 0, 1)", "1", 1),
    ],
)
def test_nested_calls_do_not_grow_exponentially(embedded, call, first, last):
    expression = "v"
    for _ in range(12):
        expression = call.format(expression)
    sql = f"select {expression} from (select {first} v) t"
    assert len(embedded.store.queries().query(parse(sql)).sql) < 30_000
    assert embedded.execute(sql) == [(last,)]


@pytest.mark.parametrize(
    ("result", "rest", "expected"),
    [("v", "", 7), ("sum(v)", "group by v", 7), ("rank() over (order by v)", "", 1)],
)
def test_a_case_with_a_long_subject_gives_any_result(embedded, result, rest, expected):
    subject = f"coalesce({', '.join(['v'] * 200)})"
    sql = f"select case {subject} when 7 then {result} else length(upper('ß')) end from (select 7 v) t {rest}"
    assert embedded.execute(sql) == [(expected,)]
