import pytest

from apps.sync.drift import canonical, compare
from apps.warehouses.hive.descriptions import unescaped
from lineage.model import Column


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("INTEGER", "int"),
        ("decimal", "decimal(10,0)"),
        ("NUMERIC( 5 )", "decimal(5,0)"),
        ("double  precision", "double"),
        ("map<string, array<DECIMAL>>", "map<string,array<decimal(10,0)>>"),
        ("struct<`Long` : integer comment '甲, \\'b', b long>", "struct<long:int,b:bigint>"),
    ],
)
def test_spellings_of_one_type(one, other):
    assert canonical(one) == canonical(other)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("int", "bigint"),
        ("decimal", "decimal(10,2)"),
        ("varchar(5)", "string"),
        ("struct<long:int>", "struct<bigint:int>"),
    ],
)
def test_other_types(one, other):
    assert canonical(one) != canonical(other)


def test_each_kind_of_difference():
    ours = [
        Column("a", "int"),
        Column("b", "int"),
        Column("c"),
        Column("d", "varchar(3)"),
        Column("e", "int"),
    ]
    theirs = [
        Column("C", "int"),
        Column("b", "date"),
        Column("d", "string"),
        Column("e", "int", "", True),
        Column("f"),
    ]
    found = [each[:2] for each in compare(ours, theirs, spark=True)]
    assert found == [("dropped", "a"), ("retyped", "b"), ("key", "e"), ("added", "f"), ("order", "")]


def test_a_comment_as_older_hives_escape_it():
    assert unescaped(r"\u8BA2\u5355\n\uD83D\uDE00 \\u0041") == "订单\n😀 \\u0041"
