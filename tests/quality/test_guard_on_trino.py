"""The guard in Trino's dialect, with no server. `tests/sensitivity/test_trino.py` runs EVERYDAY on one."""

import pytest

from lineage.messages import Message
from lineage.model import Column
from quality.guard import Forbidden, Refused, queries
from tests.quality.test_guard import policy

U = ("hive", "s", "u")
TABLES = {
    "s.u": ("id city phone", "", ()),
    "s.o": ("id uid amount tags info dt", "", ()),
    "s.v": (
        "id p",
        "CREATE VIEW hive.s.v COMMENT ' AS ' SECURITY DEFINER AS\nSELECT id, phone p FROM u",
        (U,),
    ),
    "mart.u": ("id city", "CREATE VIEW hive.mart.u AS SELECT id, phone FROM u", (U, ("hive", "mart", "u"))),
    "s.far": ("id", "CREATE VIEW hive.s.far AS SELECT id FROM s.u", (("other", "s", "u"),)),
    "s.vague": ("id", "CREATE VIEW hive.s.vague AS SELECT a.id FROM u a, t.u", (U, ("hive", "t", "u"))),
}
EVERYDAY = [
    "select * from o where dt = '2024-03-01' order by id desc limit 1",
    'select "ID", city "城市(市)", 1 as "a""b %", (id), cast(id as varchar), -id from u',
    r"select 'it''s', '\d', 'a\', 'a;b -- c', '北京', 1.50, 1e3, .5, 7 / 2, 1 - -1, 2 + 3 * 4, 'a' || 'b'",
    "select date '2024-03-01', timestamp '2024-03-01 10:00:00.123456', decimal '1.5', double '2', real '1'",
    "select timestamp '2024-03-01 10:00 UTC' at time zone 'Asia/Shanghai', json '{\"a\":1}' -- not as a view",
    "select cast(dt as date) - interval '1' day, date(dt) + interval '1-2' year to month from o",
    "select date_diff('day', date(dt), date '2024-04-01'), date_trunc('month', date(dt)), "
    "date_add('day', -7, date(dt)), extract(day_of_week from date(dt)), year(date(dt)) from o",
    "select date_format(date_parse(dt, '%Y-%m-%d'), '%d/%m'), format_datetime(date(dt), 'yyyy') from o",
    "select current_date > date '2024-01-01', now() > localtimestamp - interval '2' day, "
    "current_timestamp(3) is null",
    "select cast(city as varchar(1)), cast(id as double precision), try_cast(city as int), "
    "cast(id as decimal(5, 2)), try(1 / (id - 1)), cast(row(id) as row(a bigint)).a x from u",
    "select cast(json_parse('[1]') as array(int)), json_extract_scalar('{\"a\":[1]}', '$.a[0]')",
    "select substring(city from 2 for 1), substring(city, 2), substr(city, 1, 1), position(',' in city), "
    "trim(city), trim(leading 'a' from city), trim(city, 'b'), split_part(city, ',', 2) from u",
    "select regexp_like(city, '^a'), city not like 'a!%' escape '!', city is distinct from null, "
    "city is not distinct from null, id not in (1), id not between 1 and 2, not id = 1 from u",
    "select case when id > 1 then 'x' end, case id when 1 then 2 else 3 end, if(id = 1, 2), "
    "coalesce(city, ''), nullif(id, 1), format('%03d', id) from u",
    "select tags[1], element_at(tags, 2), array[id, 7][2], array[array[1]], cardinality(array[]), "
    "map(array['k'], array[id])['k'], info.n, o.info.s from o",
    "select transform(tags, t -> upper(T)), filter(tags, phone -> phone > 'a'), "
    "reduce(tags, '', (a, b) -> a || b, a -> a), transform(array[info], r -> r.n + id) from o",
    "select id, tag from o cross join unnest(tags) as t(tag)",
    "select t.* from o, unnest(tags, array[id]) with ordinality t(tag, n, place)",
    "select id, tag from o left join unnest(tags) t(tag) on true",
    "select id, n from u cross join lateral (select count(*) n from o where uid = u.id) c",
    "select * from (values (1, 'a'), (2, 'b')) t(n, s), (values 3) k(m)",
    "with k(n) as (values 1, 2) select * from k where n in (values 1, 3)",
    "select * from o join (select id, city from u) x using (id)",
    "select x.*, id from o full join (select id, city from u) x using (id)",
    "select * from (select 1 k) a, (select id, city from u) b right join (select id from o) c using (id)",
    "select o.id, b.id from o left join (u a join u b on a.id = b.id + 1) on a.id = o.uid",
    "select uid, count(*), count(distinct dt), sum(amount) filter (where id > 1), count_if(id > 1), "
    "max_by(dt, id), approx_distinct(id), array_agg(distinct id order by id desc), "
    "listagg(dt, ',') within group (order by id) from o group by 1 having count(*) > 0",
    "select uid, dt, grouping(uid, dt), count(*) from o group by rollup (uid, dt)",
    "select uid, dt, count(*) from o group by distinct cube (uid), grouping sets ((uid, dt), (uid), ())",
    "select rank() over w, lag(amount) ignore nulls over (order by id), "
    "row_number() over (order by amount, id), "
    "row_number() over (order by amount nulls first, id), sum(id) over (w rows 1 preceding), "
    "sum(id) over (order by id range between 1 preceding and unbounded following) "
    "from o window w as (partition by uid order by id)",
    "select id from u where id in (select uid from o) and id >= all (select 1) and id = any (select 1)",
    "select id, (select max(amount) from o where uid = u.id) from u where exists (select * from u b)",
    "select id from o where (id, uid) in ((1, 1), (4, 3))",
    "select id from u union select id from o intersect select 4 except select 1 order by 1 offset 1 limit 1",
    "(select id from u order by id limit 1) union all (select id from o order by id desc limit 1)",
    "select distinct city as phone from u order by phone offset 1 rows fetch first 1 row only",
    "select id from o limit all",
    "with a as (select id, city from u), b as (select * from a) select b.* from b",
    "select id as date, uid as key, dt as comment, 1 as year, 2 as value, 3 as offset, 4 as filter from o",
]


def lookup(name):
    if name not in TABLES:
        raise Refused(Message("no {name}", name=name))
    columns, view, reads = TABLES[name]
    return queries.TableOrView([Column(each) for each in columns.split()], view, reads)


def check(sql):
    return queries.check(sql, "s", lookup, policy, "trino", "hive")


def test_everyday_queries_are_let_through():
    for sql in EVERYDAY:
        sent = check(sql).sql
        assert check(sent).sql == sent
    assert check("select id from HIVE.s.v").tables == {"s.u", "s.v"}


@pytest.mark.parametrize(
    "sql",
    [
        "select c from u cross join unnest(split({}, ',')) t(c)",
        "select n from u, lateral (select length({}) n) t",
        "select transform(array[1], x -> {}) from u",
        "select transform(array[1], u -> u.{}) from u",
        "select transform(array[{0}], {0} -> 1) from u",
        "select count(*) filter (where {} > '') from u",
        "select array_agg(id order by {}) from u",
        "select listagg('a') within group (order by {}) from u",
        "select rank() over w from u window w as (order by {})",
        "select trim({} from 'a'), position('a' in 'b') from u",
        "select substring('a' from 1 for length({})) from u",
        "select now() at time zone {} from u",
        "select try_cast({} as int) from u",
        "select row({}).a from u",
        "select (select n from (values {}) t(n)) from u",
        "select id from o where dt > all (select {} from u)",
        "select 1 from u join (select 1 city, 1 phone) x using ({})",
        "select 1 from u group by rollup ({})",
        "select (u).{} from u, (select 1 u) x",
        "select hive.s.u.{} from u, (select 1 hive) x",
        # Trino finds these in the outer query, though the inner one seems to have them.
        "select (select {0} from (select cast({0} as int) from (select 1 {0}) a) b) from u",
        "select (select {0} from (select a.* from (select 1 {0}, 2 n) a "
        "join (select 1 {0}) b using ({0})) c) from u",
        "select (select 1 from (select 1 {0}) a, o join o b on {0} = '') from u",
        "select (select 1 from (select 1 {0}) a cross join (o join o b on {0} = '')) from u",
        "select (select 1 from (select 1 {0}) a, o cross join unnest(array[{0}]) t(c)) from u",
        "select (select 1 as {0} from o group by 1 having {0} = '') from u",
    ],
)
def test_a_column_counts_wherever_it_is_used(sql):
    assert ("s.u", "city") in check(sql.format("city")).columns
    with pytest.raises(Forbidden):
        check(sql.format('"PHONE"'))


@pytest.mark.parametrize(
    "sql", ["select u.* from u", "select c from u x(a, b, c)", "select p from v", "select city from mart.u"]
)
def test_stars_aliases_and_views_use_what_is_behind_them(sql):
    with pytest.raises(Forbidden):
        check(sql)


@pytest.mark.parametrize(
    ("sql", "cause"),
    [
        ('select "$path" from u', "hidden"),
        ('select * from "o$partitions"', "hidden"),
        ("select * from other.s.u", "another catalog"),
        ("select * from system.runtime.queries", "another catalog"),
        ("select * from information_schema.columns", "no information_schema.columns"),
        ("select * from table(exclude_columns(table(u), descriptor(id)))", "hold table"),
        ("select * from (table u) x", "hold table"),
        ("select * from sequence(1, 2)", "sequence"),
        ("values (1)", "one SELECT"),
        ("explain analyze select 1", "parse|one SELECT"),
        ("with function f() returns int return 1 select f()", "parse"),
        ("with recursive r(n) as (select 1 union all select n from r) select * from r", "recursive"),
        ("select * from u match_recognize (pattern (a) define a as true)", "match_recognize"),
        ("select id from u tablesample bernoulli (1)", "tablesample"),
        ("select id from u for version as of 1", "VERSION|parse"),
        ("select id from u order by id fetch first 1 row with ties", "TIES"),
        (
            "select (select u.phone from (select 1 phone) u join (select 1 phone) b using (phone)) from u",
            "no column",
        ),
        ("select info.* from o", "not clear"),
        ("select (info).* from o", "fields of a row"),
        ("select * from o, unnest(tags)", "Name the columns"),
        ("select id from o lateral view explode(tags) t as c", "explode is not"),
        ("select 1 from u semi join o on true", "SEMI JOIN"),
        ("select 1 from u " + "join o " * 40, "ON or USING"),
        ("select `id` from u", "double quotes"),
        ("select current_user", "CURRENT_USER"),
        ("select nvl(id, 0) from u", "nvl is not"),
        ("select hive.s.upper(city) from u", "upper is not"),
        ('select (select "cıty" from u) from (select 1 "cıty") x', "only letters"),
        ("select '${x}'", r"\$\{"),
        ("select 1_000", "parse"),
        ("select cast(1 as int) + (select 1", "parse"),
        ("select 1; select 2", "one SQL statement"),
        ("", "one SQL statement"),
        ("select id from far", "another catalog"),
        ("select id from vague", "not clear which table"),
    ],
    ids=lambda text: text[:40],
)
def test_a_refusal_names_its_cause(sql, cause):
    with pytest.raises(Refused, match=cause):
        check(sql)
