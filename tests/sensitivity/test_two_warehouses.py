"""What the guard lets through has one answer on two warehouses that differ in sensitive values."""

import contextlib
import os
from collections import Counter

import pytest

from apps.sensitivity import guard
from apps.warehouses.connections import connect_for_queries
from apps.warehouses.models import Warehouse
from lineage.model import Column
from quality.guard import Forbidden, queries
from tests.checks.test_guard import register
from tests.sensitivity.random_queries import CONSTRUCTS, TABLES, Writer

SEEDS = range(int(os.environ.get("TIERLINE_TEST_SEEDS", 100)))
PHONES = (["'1'", "'203'", "'3'", "'2'"], ["'909'", "'1'", "'1'", "null"])


@pytest.fixture(params=["embedded", pytest.param("trino", marks=pytest.mark.trino)])
def twins(request, db, database_name):
    """The catalog's warehouse, and a session on it and on its twin. On Trino they are two catalogs."""
    if request.param == "trino":
        url, dialect, text = request.getfixturevalue("trino_url"), "trino", "varchar"
        pair = [Warehouse(name="main", trino_url=url.replace("/hive", each)) for each in ("/hive", "/other")]
    else:
        pair, dialect, text = (
            [Warehouse(name=name, url="embedded://") for name in ("main", "twin")],
            "hive",
            "string",
        )
    pair[0].save()
    with contextlib.ExitStack() as stack:
        sessions = [stack.enter_context(connect_for_queries(each, dialect)) for each in pair]
        for session, phones in zip(sessions, PHONES, strict=True):
            rows = ", ".join(f"('{n}', '{n % 2 + 2}', {phone})" for n, phone in enumerate(phones, 1))
            for sql in [
                "create schema {s}",
                "create table {s}.users (id {text}, city {text}, phone {text})",
                "create table {s}.orders (id {text}, city {text}, note {text})",
                "create view {s}.v as select id, city, trim(phone) as extra from {s}.users",
                "insert into {s}.users values {rows}",
                "insert into {s}.orders values ('1', '2', '102'), ('2', '2', null), ('3', '1', '3')",
            ]:
                session.execute(sql.format(s=database_name, text=text, rows=rows))
        register(f"{database_name}.users", "id", "city", "phone")
        register(f"{database_name}.orders", "id", "city", "note")
        register(f"{database_name}.v", "id", "city", "extra", kind="view")
        yield pair[0], sessions


@pytest.mark.parametrize("dialect", ["hive", "trino"])
def test_just_the_queries_that_use_a_sensitive_column_are_seen_to(dialect):
    """Nothing is run, so there is time for more of them."""

    def lookup(name):
        columns = [Column(each) for each in " ".join(TABLES[name.removeprefix("s.")]).split()]
        view = "CREATE VIEW v AS select id, city, phone extra from users" * (name == "s.v")
        return queries.TableOrView(columns, view, (("hive", "s", "users"),))

    for query in (Writer(seed, dialect) for seed in range(100, 300)):
        used = queries.check(query.sql, "s", lookup, lambda ref: None, dialect, "hive").columns
        assert (("s.users", "phone") in used) == query.sensitive, query.sql


def test_answers_do_not_depend_on_sensitive_values(twins, database_name):
    warehouse, sessions = twins
    let_through, telling = Counter(), Counter()

    def check(sql, authorize=None):
        return guard.check_query(sql, database_name, warehouse, sessions[0], authorize).sql

    def answers(sql):
        return [Counter(session.execute(sql)) for session in sessions]

    for seed in SEEDS:
        query = Writer(seed, sessions[0].dialect)
        try:
            sent = check(query.sql)
        except Forbidden:
            assert query.sensitive, query.sql
            if min(telling[each] for each in query.constructs or {""}) == 0:
                here, there = answers(check(query.sql, lambda table, column: None))
                telling.update(query.constructs if here != there else ())
            continue
        here, there = answers(sent)
        assert here == there, query.sql
        assert not query.sensitive, query.sql
        let_through.update(query.constructs if here else ())
    assert {each for each, count in let_through.items() if count >= 3} == CONSTRUCTS
    assert set(telling) == CONSTRUCTS  # so with each of them, the two warehouses would have shown a leak
