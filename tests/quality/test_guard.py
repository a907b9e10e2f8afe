import pytest

from lineage.messages import Message
from lineage.model import Column
from quality.guard import Forbidden, Refused, queries
from quality.guard.filters import source_filter

TABLES = {
    "s.u": ("id city phone", ""),
    "s.o": ("id uid amount tags", ""),
    "s.v": ("id p", "create view s.v as select id, upper(phone) as p from u"),
    "s.renamed": ("a b", "use `s`;\ncreate view `s`.`renamed` (`a`, `b`) as select id, phone from u"),
    "s.filtered": ("id", "create view filtered as select id from u where phone like '1%'"),
    "s.deduped": ("id p", "create view deduped as select distinct id, phone p from u"),
    "s.top": ("id p", "create view top as select id, phone p from u order by 2 limit 1"),
    "s.stacked": ("id p", "create view stacked as select * from v"),
    "s.scalar": ("x", "create view scalar as select (select * from filtered) from o"),
    "s.udf": ("x", "create view udf as select reflect('a', 'b') x from o"),
    "s.loop": ("id", "create view loop as select id from loop"),
}


def lookup(name):
    if name not in TABLES:
        raise Refused(Message("no {name}", name=name))
    return queries.TableOrView([Column(each) for each in TABLES[name][0].split()], TABLES[name][1])


def policy(ref):
    if ref.column == "phone":
        raise Forbidden(Message("sensitive"))


def check(sql):
    return queries.check(sql, "s", lookup, policy)


@pytest.mark.parametrize(
    "sql",
    [
        "select {} from u",
        "select count({}) from u",
        "select id from u where {} = '1'",
        "select o.id from o join u on o.uid = u.{}",
        "select o.id from o left semi join u on o.uid = u.{}",
        "select 1 from u join (select 1 as city, 1 as phone) x using ({})",
        "select count(*) from u group by {}",
        "select id from u group by id grouping sets ((id), ({}))",
        "select id from u group by id having max({}) > '1'",
        "select 1 as {0} from u group by id having max({0}) > '1'",
        "select 1 as {0} from u order by length({0})",
        "select id from u order by {}",
        "select id from u sort by {}",
        "select id from u distribute by {}",
        "select id from u cluster by {}",
        "select rank() over (order by {}) from u",
        "select rank() over w from u window w as (order by {})",
        "select id from u window w as (order by {})",
        "select id from u lateral view explode(split({}, '')) t as c",
        "select id from (select id, {} from u) x",
        "with unused as (select {} from u) select id from o",
        "select id from o except select {} from u",
        "select id from o union all select {} from u order by id",
        "select id from o where exists (select {} from u)",
        "select id from u where exists (select 1 from o where uid = {})",
        "select id from u where exists (select 1 as {0} from o group by {0})",
        "select id from u x where exists (select 1 from o x where uid = 1) and x.{} = ''",
        "select date_format('2024-01-01', {}) from u",
        "select s.u.{} from s.u",
        "select named_struct('a', id, 'b', {}).a from u",
        "select tags[{}] from o, u",
        "select nvl2({}, 1, 2) from u",
        "select cast({} as varchar(3)) from u",
        "select (u).{} from u, (select 1 u) x",
        "select 1 as {0} from u order by rank() over (order by {0})",
        "select (select 1 from (select 1 {0}) a join (o join o b on {0} = '')) from u",
    ],
)
def test_a_column_counts_wherever_it_is_used(sql):
    assert ("s.u", "city") in check(sql.format("city")).columns
    with pytest.raises(Forbidden):
        check(sql.format("`PHONE`"))


@pytest.mark.parametrize(
    "sql",
    [
        *(
            "select * from u",
            "select x.* from u x",
            "select hash(*) from u",
            "select count(distinct *) from u",
        ),
        *("select id from (select * from u) x", "select 1 from u natural join (select 1 phone) x"),
        *(
            "select p from v",
            "select b from renamed",
            "select p from stacked",
            "select count(*) from filtered",
        ),
        "select id from o where exists (select * from u intersect select 1, 'a', '138')",
        "select id from o where exists (select distinct * from u limit 3, 1)",
        "select * from (select 1 phone) a join (select 1 phone) b using (phone) cross join u",
        *("select id from deduped", "select id from top", "select x from scalar"),
    ],
)
def test_stars_and_views_use_what_is_behind_them(sql):
    with pytest.raises(Forbidden):
        check(sql)


@pytest.mark.parametrize(
    "sql",
    [
        *("select count(*) from u;", "select id from v", "select a from renamed", "select id from stacked"),
        *("select city as phone from u order by phone", "with u as (select id from u) select * from u"),
        "select id from o where not exists (select * from u where u.id = o.uid)",
        "select id * 2000/12, 2024 - 1 from u where city in (20240301, '2024-03-01')",
        "select id from u order by rand() limit 3",
        "select count(*) `人数(个)`, 1 `占比%` from u order by `人数(个)`",
        "select `金额（元）` from (select id `金额（元）` from u) t",
        "select id from u where id > all (select uid from o) union (select id from o)",
        "select 'phone' /* phone */ from u -- phone",
        "select id from u where " + " or ".join(f"id = {n}" for n in range(1200)),
    ],
    ids=lambda sql: sql[:40],
)
def test_what_uses_nothing_sensitive_is_let_through(sql):
    assert "s.u" in check(sql).tables


@pytest.mark.parametrize(
    ("sql", "cause"),
    [
        ("", "one SQL statement"),
        ("drop table u", "one SELECT"),
        ("with x as (select 1) insert into o select * from x", "one SELECT"),
        ("select 1; select 2", "one SQL statement"),
        ("select '${env:HOME}'", r"\$\{"),
        ("select transform(id) using 'cat' from u", "TRANSFORM"),
        ("select input__file__name from u", "virtual"),
        ("select 1 _metadata, _metadata.file_path from u", "virtual"),
        ("select /*+ mapjoin(u) */ id from u", "hint"),
        ("select `ph.*` from u", "only letters"),
        ("select `(id)?+.+` from u", "only letters"),
        ("select reflect('a', 'b')", "reflect is not"),
        ("select `java_method`('a', 'b')", "java_method is not"),
        ("select s.upper(city) from u", "upper is not"),
        ("select current_user()", "CURRENT_USER"),
        ("select id from u tablesample (bucket 1 out of 2 on phone)", "tablesample"),
        ("select id from tierline.checkpoint", "no tierline.checkpoint"),
        ("select id from other.s.u", "no other.s.u"),
        ("select * from text.`/a/b`", "only letters"),
        ("select nope from u", "no column nope"),
        ("select id from u, o", "Several tables"),
        ("select x.* from o x, u x", "own alias"),
        ("(select id from u) order by phone", "phone"),
        ("select x from udf", "view s.udf .* reflect"),
        ("select id from loop", "too deeply"),
        ("select id from o where id = uid is null", "brackets"),
        ("select id from o where not id = uid is null", "brackets"),
        ("select id from o where id is not null = uid in (1)", "brackets"),
        ("select id from o where tags rlike 'a' = true", "brackets"),
        ("select id from o where tags = 2024-03-01", "2024-03-01 in quotes"),
        ("select id from o where tags in (2024/03/01)", "in quotes"),
        ("select id from o where tags = 2024-03", "in quotes"),
        ("select (select `cıty` from u) from (select 1 `cıty`) x", "only letters"),
        ("select ifnull(id) from u", "takes 2"),
        ("select 0x1F", "does not parse"),
        ("select 'a", "never closed"),
        ("select " + "1," * 20_000, "at most"),
        ("select " + "(" * 5000, "too deeply"),
        ("select " + "- " * 5000 + "1", "too deeply"),
        ("select " + "case when " * 1000, "too deeply"),
        ("select " + "not 1 = " * 2000, "too deeply"),
    ],
    ids=lambda text: text[:40],
)
def test_a_refusal_names_its_cause(sql, cause):
    with pytest.raises(Refused, match=cause):
        check(sql)


@pytest.mark.parametrize(
    ("dialect", "text", "sent"),
    [
        ("mysql", "DATE(at) = '2024-03-01' # why", "date(`at`) = '2024-03-01'"),
        ("mysql", "date_format(at, '%Y-%m-%d') <> \"it's\"", "date_format(`at`, '%Y-%m-%d') <> 'it''s'"),
        ("mysql", "at < date_add('2024', interval 1 day)", "`at` < date_add('2024', INTERVAL '1' DAY)"),
        ("mysql", "cast(at as signed) not in (1, 2)", "CAST(`at` AS SIGNED) NOT IN (1, 2)"),
        ("mysql", "cast(at as unsigned) = 1", "CAST(`at` AS UNSIGNED) = 1"),
        ("mysql", "at < timestamp '2024-03-01'", "`at` < CAST('2024-03-01' AS DATETIME)"),
        ("postgresql", "AT::date is not null", 'CAST("at" AS DATE) IS NOT NULL'),
        ("postgresql", "\"At\" < now() - interval '1 day'", "\"At\" < now() - INTERVAL '1 DAY'"),
        ("postgresql", "to_char(at, 'YYYY') !~ '^2'", "to_char(\"at\", 'YYYY') !~ '^2'"),
    ],
)
def test_a_source_filter_is_sent_in_its_dialect(dialect, text, sent):
    assert source_filter(text, dialect) == (f"({sent})", {"at"})


@pytest.mark.parametrize("dialect", ["mysql", "postgresql"])
@pytest.mark.parametrize(
    "text",
    [
        *("", "id in (select 1)", "sleep(9) = 0", "pg_sleep(9) is null", "1 = 1; drop table t", "1) or (1"),
        *(
            "@a = 1",
            "a = 'x\\' or 1'",
            "t.row_to_json is null",
            "a /*! or 1 */",
            "count(*) > 0",
            "a order by b",
        ),
        *("a::regclass is null", "a union select 1", "a = 1 into outfile 'x'"),
    ],
)
def test_a_source_filter_is_one_plain_condition(dialect, text):
    with pytest.raises(Refused):
        source_filter(text, dialect)


@pytest.mark.parametrize(
    "test",
    [
        "(1 = 2) IS NULL",
        "1 = (2 IS NOT NULL)",
        "((1 > 2) = (NOT TRUE)) IN (TRUE)",
        "TRUE = (1 NOT IN (2))",
    ],
)
def test_brackets_stay_as_typed(test):
    assert check(f"select {test} as x where {test}").sql == f"SELECT {test} AS `x` WHERE {test}"


@pytest.mark.parametrize("dialect", ["hive", "trino"])
@pytest.mark.parametrize(
    "sets",
    [
        "SELECT 1 UNION SELECT 2 INTERSECT SELECT 3",
        "(SELECT 1 UNION SELECT 2) INTERSECT SELECT 3",
        "SELECT 1 EXCEPT (SELECT 2 UNION SELECT 3)",
        "((SELECT 1) UNION (SELECT 2)) INTERSECT (SELECT 3 EXCEPT SELECT 4)",
    ],
)
def test_brackets_between_set_operations_stay_as_typed(sets, dialect):
    for around in (
        "{}",
        "SELECT 1 FROM ({}) t",
        "SELECT 1 IN ({})",
        "SELECT ({})",
        "WITH t AS ({}) SELECT 1",
    ):
        sent = queries.check(around.format(sets), "s", lookup, policy, dialect).sql
        assert sent.replace("`", "").replace('"', "") == around.format(sets)


@pytest.mark.parametrize(
    "order", ["", " DESC", " NULLS FIRST", " NULLS LAST", " DESC NULLS FIRST", " DESC NULLS LAST"]
)
def test_the_place_of_nulls_is_sent_only_and_always_if_typed(order):
    sql = f"SELECT rank() OVER (ORDER BY `id`{order}, `uid`) FROM `s`.`o` ORDER BY `uid`, `id`{order}"
    assert check(sql).sql == sql


@pytest.mark.parametrize(
    ("sql", "always"),
    [
        ("select count(*) from o where amount < 0", True),
        ("with x as (select id from o) select 1 + max(id) from x", True),
        ("select count(*) from o having count(*) > 0", False),
        ("select count(*) from o group by id", False),
        ("select sum(amount) over () from o", False),
        ("select (select max(id) from u) from o", False),
        ("select n from (select count(*) n from o) x where n > 0", False),
    ],
)
def test_a_total_is_one_row_whatever_the_table_holds(sql, always):
    assert check(sql).is_one_total is always
