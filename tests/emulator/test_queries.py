"""Both back ends give the same rows for queries over a small table."""

import datetime as dt
import re
from collections import Counter
from decimal import Decimal as D

import pytest

from emulator.hiveql.syntax import parse
from lineage import repository
from lineage.periods import render
from tests.demo.test_on_hive import ETL
from tests.emulator.test_expressions import EXPECTED

ORDERS = (
    b"1\tann\t10.50\t2020-01-01\ta,b\n2\tann\t0.25\t2020-01-02\t\n"
    b"3\tbob\t\\N\tsoon\tb\n4\t\\N\t3\t2020-01-02\t\\N\n"
)
QUERIES = {
    """select count(*), count(buyer), count(distinct buyer, day), count(distinct struct(buyer)), sum(id),
        sum(fee), avg(fee), avg(id), sum(day), min(buyer), max(fee), sum(fee) / count(*),
        sum(if(id > 9, id, null)), collect_set(if(id > 9, buyer, null)),
        sort_array(collect_list(buyer)), sort_array(collect_set(buyer)),
        percentile(id, 0.5), round(var_pop(id), 6), var_samp(if(id = 1, id, null)),
        round(stddev(id), 6) from orders""": [
        (
            *(4, 3, 3, 3, 10, D("13.75"), D("4.583333"), 2.5, 0.0, "ann", D("10.5"), D("3.4375"), None),
            *("[]", '["ann","ann","bob"]', '["ann","bob"]', 2.5, 1.25, 0.0, 1.118034),
        )
    ],
    """select fee / 7, fee / id, fee / (id + fee), fee * 100 / cast(7 as decimal(16,2)), concat(fee, ''),
        day = date_add('2020-01-02', -1), id = '1.0', id in ('1.0'), buyer > 0, fee = '10.5', fee in (10.5),
        nvl(fee, 0) + 0.1D, tags[1] from orders where id = 1""": [
        (D("1.5"), D("10.5"), D("0.91304347826086956522"), D("150"), "10.5",
         True, True, False, None, True, True, 10.6, "b")
    ],
    "select o.id, n, t from orders o lateral view outer posexplode(tags) e as n, t": [
        (1, 0, "a"), (1, 1, "b"), (2, None, None), (3, 0, "b"), (4, None, None)
    ],
    """select k, v, j.a, j.b from orders lateral view explode(map('x', concat('{"a":', fee, '}'), 'y', '{'))
        m as k, v lateral view json_tuple(v, 'a', 'b') j as a, b where id = 1""": [
        ("x", '{"a":10.5}', "10.5", None), ("y", "{", None, None)
    ],
    """select id, row_number() over w, rank() over (order by buyer), dense_rank() over (order by buyer desc),
        sum(fee) over (order by buyer), sum(id) over (order by id rows between 1 preceding and current row),
        lag(fee, 1, 0) over w, lead(id) over w, last_value(fee, true) over (order by id),
        first_value(id) over w, ntile(2) over (order by id), cume_dist() over w, percent_rank() over w
        from orders window w as (partition by buyer order by id)""": [
        (1, 1, 2, 2, D("13.75"), 1, 0, 2, D("10.5"), 1, 1, 0.5, 0.0),
        (2, 2, 2, 2, D("13.75"), 3, D("10.5"), None, D("0.25"), 1, 1, 1.0, 1.0),
        (3, 1, 4, 1, D("13.75"), 5, 0, None, D("0.25"), 3, 2, 1.0, 0.0),
        (4, 1, 1, 3, 3, 7, 0, None, 3, 4, 2, 1.0, 0.0),
    ],
    """select buyer, day, grouping__id, grouping(day), count(*) from orders where id < 3
        group by buyer, day grouping sets ((buyer, day), buyer, ())""": [
        ("ann", "2020-01-01", 0, 0, 1), ("ann", "2020-01-02", 0, 0, 1),
        ("ann", None, 1, 1, 2), (None, None, 3, 1, 2)
    ],
    "select buyer, count(*) from orders where id > 9 group by buyer with rollup": [],
    """select date_format(day, 'yyyy-MM'), sum(id) id from orders group by date_format(day, 'yyyy-MM')
        having id > 3""": [("2020-01", 7)],
    "select buyer, count(distinct day) from orders group by buyer having count(distinct day) > 1": [
        ("ann", 2)
    ],
    """select a.id, b.id from (select * from orders where id < 3) a
        full join (select cast(id + 1 as string) id from orders where id < 3) b on a.id = b.id""": [
        (1, None), (2, "2"), (None, "3")
    ],
    """select id, t from (select id, t from orders lateral view explode(tags) e as t) a
        left semi join orders b on t = substr(b.buyer, 1, 1)""": [
        (1, "a"), (1, "b"), (3, "b")
    ],
    "select id from orders a where exists (select 1 from orders b where b.day = a.day and b.fee > 1)": [
        (1,), (2,), (4,)
    ],
    "select id from orders a where a.id in (select fee from orders)": [(3,)],
    """with c as (select id, fee from orders)
        select id from c where id < 3 union select fee from c where id < 3
        union all select null""": [(1,), (2,), (D("10.5"),), (D("0.25"),), (None,)],
    "select distinct buyer from orders order by buyer desc limit 2": [("bob",), ("ann",)],
    r"""select n, d from (select concat('{"e":[{"n":', id, ',"d":{"t":"好"}},{"d":{}}]}') line from orders
        where id = 1) a lateral view json_tuple(line, 'e') j as e
        lateral view explode(split(replace(substr(e, 2, length(e) - 2), '},{', '}\n{'), '\n')) x as one
        lateral view json_tuple(one, 'n', 'd') k as n, d""": [("1", '{"t":"好"}'), (None, "{}")],
    """select count(*), nvl(sum(fee), 0), round(100.0 * count(if(id > 1, 1, null)) / count(*), 2)
        from orders where id > 9""": [(0, 0, None)],
    """select a.id, round(100.0 * a.id / 32, 2), round(b.id / (60.0 * a.id), 2) from orders a
        left join (select * from orders where id >= 3) b on a.day = b.day where a.id <= 2""": [
        (1, D("3.13"), None), (2, D("6.25"), D("0.03"))
    ],
}  # fmt: skip
# As the example shop writes: ORC, a multi-insert, and overwrites that read their own table.
WRITES = """create table fact (id bigint, fee decimal(16,2)) partitioned by (dt string) stored as orc;
    create table report (dt string, total decimal(16,2)) stored as orc;
    set hive.exec.dynamic.partition.mode=nonstrict;
    from (select * from orders where id <> 3) o
        insert overwrite table fact partition (dt = '2020-01-01') select id, fee where id = 1
        insert overwrite table report select day, concat(fee, '') where id <> 4;
    insert overwrite table fact partition (dt)
        select nvl(new.id, old.id), nvl(new.fee, old.fee + 1), nvl(old.dt, new.day)
        from (select * from orders where id = 2) new full outer join (
            select * from fact f where f.dt in (select substr(o.day, 1, 10) from orders o)
        ) old on new.id = old.id;
    insert overwrite table report select * from report where dt <> '2020-01-02'
        union all select '2020-01-02', sum(fee) from fact"""


@pytest.fixture
def orders(session, deliver):
    session.execute(
        f"""create external table orders (id int, buyer string, fee decimal(16,2), day string,
        tags array<string>)
        row format delimited fields terminated by '\\t' collection items terminated by ','
        location '{deliver("orders/part", ORDERS)}'"""
    )


def test_queries(session, orders):
    answers = {sql: Counter(session.execute(sql)) for sql in QUERIES}
    assert {sql: rows for sql, rows in answers.items() if rows != Counter(QUERIES[sql])} == {}


def test_writes(session, orders):
    for statement in WRITES.split(";"):
        session.execute(statement.strip())
    assert sorted(session.execute("select * from fact")) == [
        (1, D("11.5"), "2020-01-01"),
        (2, D("0.25"), "2020-01-02"),
    ]
    assert sorted(session.execute("select * from report")) == [
        ("2020-01-01", D("10.5")),
        ("2020-01-02", D("11.75")),
    ]


def constructs(statements):
    """The functions that they call, and the kinds of their clauses, operators and joins."""
    found = set()
    for sql in statements:
        found.update(re.findall(r"\w+(?=\()", sql))
        found.update(f"{node.key} {node.text('side')}".strip() for node in parse(sql).walk())
    return found


def test_every_construct_of_the_shop_is_compared_with_hive():
    shop = {
        render(each.sql, dt.date(2024, 1, 1)) for job in repository.read(ETL).jobs for each in job.statements
    }
    used = constructs(sql for sql in shop if "insert" in sql)
    assert {"next_day", "json_tuple", "join FULL"} <= used
    assert used - constructs([*QUERIES, *WRITES.split(";"), f"select {', '.join(EXPECTED)}"]) == set()
