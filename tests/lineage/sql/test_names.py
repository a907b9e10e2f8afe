import pytest

from lineage.sql.literals import literal, text_of
from lineage.sql.names import database_of, name_parts, quoted_name, short_name


@pytest.mark.parametrize(
    ("name", "database", "table"),
    [
        ("shop.orders", "shop", "orders"),
        ("orders", "", "orders"),
        ("mysql:shop.orders", "mysql:shop", "orders"),
        ("${unknown:db.name}.t_${unknown:a.b}", "${unknown:db.name}", "t_${unknown:a.b}"),
    ],
)
def test_a_name_has_a_database_and_a_table(name, database, table):
    assert name_parts(name) == (database_of(name), short_name(name)) == (database, table)


def test_each_part_is_quoted_whole():
    assert quoted_name("shop.a`b_${unknown:a.b}") == "`shop`.`a``b_${unknown:a.b}`"


@pytest.mark.parametrize("text", ["", "it's", "\\'", "${share}", r"$\{share}", "a\\\nb"])
def test_a_literal_is_read_back(text):
    assert text_of(literal(text)) == text
