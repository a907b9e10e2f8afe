import pytest

from tests.lineage.reading import edges, findings, repository, sql

INTO_ONE = "insert overwrite table one "
INTO_TWO = "insert overwrite table two "


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            INTO_ONE + "select sum(fee) over w from src window w as (order by id)",
            "one.a < src.fee, one.a < src.id",
        ),
        (INTO_ONE + "select id from src join other using (id)", "one.a < src.id"),
        (INTO_ONE + "select id from src full join other using (id)", "one.a < src.id, one.a < other.id"),
        (INTO_ONE + "select name from src except select label from other", "one.a < src.name"),
        (INTO_ONE + "select label from (src s join other o on s.id = o.id)", "one.a < other.label"),
        (INTO_ONE + "select default.src.name from default.src", "one.a < src.name"),
        (INTO_ONE + "select hash(*) from two", "one.a < two.a, one.a < two.b"),
        (INTO_ONE + "select name from default.src ('k'='v', 'l'='w') s", "one.a < src.name"),
        (INTO_ONE + "select label from src join other ('k'='v') on src.id = other.id", "one.a < other.label"),
        (INTO_ONE + "select name from src tablesample (100M) s", "one.a < src.name"),
        (INTO_ONE + "select window.start from src group by window(city, '5 minutes')", "one.a < src.city"),
        (INTO_ONE + "select hash(*) from (select * from daily) t", "one.a < daily.a"),
        (INTO_ONE + "select hash(*) from (select a, dt from daily) t", "one.a < daily.a, one.a < daily.dt"),
        (INTO_ONE + "select count(s.*) from src s", ""),
        (INTO_ONE + "select input__file__name from src", ""),
        (INTO_ONE + "values ('x')", ""),
        (INTO_ONE + "select `5.5` from (select fee as `5.5` from src) t", "one.a < src.fee"),
        ("insert overwrite directory '/out' using csv options ('sep' ',') select id from src", ""),
        (
            "alter table two change column a bigint comment 'x'; alter table two rename column b to c; "
            + INTO_TWO
            + "select id, name from src",
            "two.a < src.id, two.c < src.name",
        ),
        ("alter table two drop columns (a); " + INTO_TWO + "select id from src", "two.b < src.id"),
        (INTO_ONE + "select x from (select name from src) t (x)", "one.a < src.name"),
        (INTO_ONE + "select log(id, fee, 2) from src", "one.a < src.id, one.a < src.fee"),
        (INTO_ONE + "select nvl(name) from src", "one.a < src.name"),
        (INTO_TWO + "select /*+ repartition(2) */* from two; select 1", "two.a < two.a, two.b < two.b"),
        (
            INTO_ONE + "select /*+ coalesce(1) */ id from (select cast(id as int) from src) t",
            "one.a < src.id",
        ),
        (INTO_ONE + "select date_format(dt, name) from src", "one.a < src.dt, one.a < src.name"),
        (INTO_ONE + "select get_json_object(name, city) from src", "one.a < src.city, one.a < src.name"),
        (INTO_ONE + "select `values` from (select name values from src) t", "one.a < src.name"),
        (INTO_TWO + "select posexplode(tags) from other", "two.a < other.tags, two.b < other.tags"),
        (INTO_TWO + "select my_udtf(name) as (x, y) from src", "two.a < src.name, two.b < src.name"),
        (
            INTO_TWO + "select s.* from (select named_struct('p', id, 'q', fee) s from src) t",
            "two.a < src.id, two.b < src.fee",
        ),
        (
            "with a as (select name from src) from a insert overwrite table one select name",
            "one.a < src.name",
        ),
        (
            "with a as (select name from src), b as (with a as (select city name from src) select * from a) "
            + INTO_TWO
            + "select a.name, b.name from a, b",
            "two.a < src.name, two.b < src.city",
        ),
        (
            "insert overwrite table daily partition (dt = '1') if not exists select name from src",
            "daily.a < src.name",
        ),
        (
            "from src insert overwrite directory '/out' select id insert into one select city",
            "one.a < src.city",
        ),
        (
            "merge into two using src s on two.a = s.id when matched then update set b = s.name "
            "when not matched then insert values (s.id, s.city)",
            "two.a < src.id, two.b < src.name, two.b < src.city",
        ),
        (
            "create temporary table t (x string); insert into t select name from src; "
            "insert into t select label from other; " + INTO_ONE + "select x from t",
            "one.a < src.name, one.a < other.label",
        ),
        (
            "create table t as select name from src; drop table one; alter table t rename to one",
            "one.name < src.name",
        ),
        (
            "alter table two change b c string first; " + INTO_TWO + "select id, name from src",
            "two.c < src.id, two.a < src.name",
        ),
    ],
)
def test_direct_edges(text, expected):
    read = sql(text)
    assert findings(read) == []
    assert edges(read) == set(filter(None, expected.split(", ")))


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("select name from src where fee > 0 group by name, city", "src.fee src.name src.city"),
        ("select name from src s join other o on s.id = o.id", "src.id other.id"),
        (
            "select name from src s where exists (select * from other o where o.id = s.fee)",
            "src.fee other.id",
        ),
        ("select name from (select *, rank() over (order by fee) r from src) t where r = 1", "src.fee"),
        ("select max(name) n from src having n > 'a'", "src.name"),
        ("select name from src order by fee", ""),
        ("select name from src order by fee limit 10", "src.fee"),
        ("select name from src except select label from other", "other.label"),
        ("select count(*) from src", "src"),
        ("select city name from src order by name limit 1", "src.city"),
        ("select city from src order by 1 limit 1", "src.city"),
        ("select sum(fee) id from src having id > 1", "src.fee"),
        ("select sum(fee) id from src having max(id) > 1", "src.id"),
        ("select name from src natural join other", "src.id other.id"),
        ("with unused as (select id from other where label = '') select name from src", ""),
    ],
)
def test_indirect_edges(query, expected):
    assert edges(sql(INTO_ONE + query), "indirect") == {f"one < {source}" for source in expected.split()}


def test_an_edge_shows_the_expression_as_written_and_its_line():
    read = sql(
        "insert overwrite table two\n"
        "select total,\n"
        "  city\n"
        "from (select city, -- where, roughly\n"
        "  NVL(sum(fee),\n 0) total\n"
        "  from src\n"
        "  where name in ('a', 'b')\n"
        "  group by city) t"
    )
    assert {(e.source_column, e.kind): (e.expression, e.line) for e in read.edges} == {
        ("fee", "direct"): ("NVL(sum(fee), 0) total", 5),
        ("city", "direct"): ("city", 3),
        ("name", "indirect"): ("name in ('a', 'b')", 8),
        ("city", "indirect"): ("city", 9),
    }


def test_an_edge_shows_the_steps_inside_subqueries():
    [edge] = sql(INTO_ONE + "select sum(x) from (select x from (select fee * 2 x from src) a) b").edges
    assert edge.expression == "sum(x)\nfee * 2 x"


@pytest.mark.parametrize(
    ("text", "direct", "indirect"),
    [
        (INTO_ONE + "select x from mystery", {"one.a < mystery.x"}, set()),
        (INTO_TWO + "select x, name from mystery, src", {"two.a < mystery.x", "two.b < src.name"}, set()),
        (INTO_TWO + "select x, m.y from mystery m, riddle", {"two.b < mystery.y"}, {"two < riddle"}),
        (INTO_TWO + "select *, x from mystery", {"two.b < mystery.x"}, set()),
        (INTO_TWO + "select * from mystery", set(), {"two < mystery"}),
        ("insert into mystery select name as a from src", {"mystery._c0 < src.name"}, set()),
        ("insert into mystery (p) select name from src", {"mystery.p < src.name"}, set()),
        (
            "insert into mystery partition (day) select name, dt from src",
            {"mystery._c0 < src.name", "mystery.day < src.dt"},
            set(),
        ),
    ],
)
def test_a_table_with_no_ddl_keeps_only_what_is_certain(text, direct, indirect):
    read = sql(text)
    assert (edges(read), edges(read, "indirect")) == (direct, indirect)
    assert {finding.severity for finding in read.findings} <= {"info"}
    assert read.tables["default.mystery"].ddl == ""


@pytest.mark.parametrize(
    ("text", "code", "line"),
    [
        (INTO_TWO + "select name from src", "column_count", 1),
        (INTO_ONE + "select name from src union all\nselect id, label from other", "column_count", 2),
        (INTO_ONE + "select\nnmae from src", "unknown_column", 2),
        (INTO_ONE + "select o.label from src s left semi join other o on s.id = o.id", "unknown_column", 1),
        ("insert overwrite table one", "parse_error", 1),
        ("insert into two (a, z) select id, name from src", "unknown_column", 1),
        (INTO_ONE + "select name\nid fee from src", "parse_error", 2),
        (INTO_ONE + "select " + "(" * 500 + "name" + ")" * 500 + " from src", "parse_error", 1),
        (INTO_ONE + "select " + "date(" * 40 + "name" + ")" * 40 + " from src", "parse_error", 1),
        pytest.param(INTO_ONE + "select cast(a as " + "array<" * 30000 + ")", "parse_error", 1, id="types"),
        pytest.param(INTO_ONE + "select 1 " + "from " * 30000, "parse_error", 1, id="froms"),
        ("create table t (a string,\n b decimal(10,2 comment 'x')", "parse_error", 2),
    ],
)
def test_what_cannot_be_read_is_a_finding_and_the_rest_goes_on(text, code, line):
    read = sql(f"{text};\ninsert into daily partition (dt = '1') select city from src")
    assert findings(read) == [(code, "error", line)]
    assert "daily.a < src.city" in edges(read)


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("select citty from src", "There is no column citty in default.src. Did you mean city?"),
        (
            "select o.fee from src, other o",
            "There is no column o.fee in default.other. Correct it or the DDL.",
        ),
        ("select fee from (select id from src) t", "There is no column fee in t. Correct it or the DDL."),
    ],
)
def test_an_unknown_column_says_where_it_was_looked_for(query, message):
    assert [str(finding.message) for finding in sql(INTO_ONE + query).findings] == [message]


def test_a_comma_after_the_last_column_is_an_error_but_loses_no_edge():
    read = sql("create table t (x string,\n); insert overwrite table t select name from src")
    assert findings(read) == [("parse_error", "error", 2)]
    assert edges(read) == {"t.x < src.name"}


def test_a_wrong_number_of_values_gives_no_column_edge():
    read = sql(INTO_TWO + "select name from src")
    assert (edges(read), edges(read, "indirect")) == (set(), {"two < src"})


def test_each_cte_is_resolved_once():
    doubling = ", ".join(f"c{n + 1} as (select a.x + b.x x from c{n} a, c{n} b)" for n in range(400))
    read = sql(f"with c0 as (select fee x from src), {doubling} {INTO_ONE} select x from c400")
    assert edges(read) == {"one.a < src.fee"}


def test_a_union_may_have_thousands_of_branches():
    assert edges(sql(INTO_ONE + " union all ".join(["select name from src"] * 1500))) == {"one.a < src.name"}


def test_many_joins_may_have_no_condition():
    joins = "".join(f" left join (select id from other) o{n}" for n in range(100))
    assert edges(sql(f"{INTO_ONE} select o99.id from src {joins}")) == {"one.a < other.id"}


def test_a_view_may_be_declared_in_a_later_file():
    read = repository(
        {
            "a.sql": "create table one (a string); insert into one select * from v",
            "b.sql": "create view v as select * from w",
            "c.sql": "create table t (x int comment 'kept'); create view w as select x from t",
        }
    )
    assert edges(read) == {"one.a < v.x", "v.x < w.x", "w.x < t.x"}
    assert read.tables["default.v"].columns == read.tables["default.t"].columns
    assert {each.table for each in read.jobs[0].reads} == {"default.v", "default.w", "default.t"}


@pytest.mark.parametrize(
    ("insert", "expected"),
    [
        ("partition (pt = '1') select name", {"daily.a < src.name"}),
        ("partition (pt) select name, city", {"daily.a < src.name"}),
        ("partition (pt = '1') select name, city", set()),
    ],
)
def test_a_misnamed_partition_key_keeps_the_edges_that_are_certain(insert, expected):
    read = sql(f"insert overwrite table daily {insert} from src")
    assert findings(read) == [("unknown_column", "error", 1)]
    assert edges(read) == expected


JOINED = "from src s join other o on s.name = o.label"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (f"{INTO_ONE} select id {JOINED} group by o.id", {"one.a < other.id"}),
        (f"{INTO_ONE} select id {JOINED} group by s.id", {"one.a < src.id"}),
        (
            f"create table x.src (id int); {INTO_ONE} select x.src.id from default.src join x.src",
            {"one.a < x.src.id"},
        ),
        (
            f"{INTO_TWO} select list[0], any x from (select tags list, id any from other) t",
            {"two.a < other.tags", "two.b < other.id"},
        ),
        (
            "with c as (select name from src) merge into one t using c on t.a = c.name "
            "when not matched then insert values (c.name)",
            {"one.a < src.name"},
        ),
        (
            "merge into one t using (select name a from src) s on t.a = s.a "
            "when not matched then insert values (a)",
            {"one.a < src.name"},
        ),
        (
            "with c as (select name from src) update one set a = (select max(name) from c)",
            {"one.a < src.name"},
        ),
        (
            "create view v as select name a from src; alter view v as select city a from src",
            {"v.a < src.city"},
        ),
        (
            "create table stage like daily; alter table daily exchange partition (dt='1') with table stage",
            {"daily.a < stage.a", "daily.dt < stage.dt"},
        ),
        (
            "create table t as select name a from src; alter table t change a z string; "
            "alter table t add columns (b string); insert into t select name, city from src",
            {"t.z < src.name", "t.b < src.city"},
        ),
        (
            "create table t like two; alter table t change b b string first; "
            "insert into t select name, city from src",
            {"t.b < src.name", "t.a < src.city"},
        ),
        (
            "alter table two change b a string; alter table two add columns (b string); "
            f"{INTO_TWO} select name, city from src",
            {"two.a < src.name", "two.b < src.city"},
        ),
    ],
)
def test_names_mean_what_they_mean_to_the_engine(text, expected):
    read = sql(text)
    assert edges(read) == expected
    assert not [finding for finding in read.findings if finding.severity == "error"]


@pytest.mark.parametrize("grouping", ["", "group by s.id, o.id"])
def test_a_name_that_two_tables_have_is_not_guessed(grouping):
    read = sql(f"{INTO_ONE} select id {JOINED} {grouping}")
    assert edges(read) == set()
    assert findings(read) == [("ambiguous_column", "error", 1)]


@pytest.mark.parametrize(
    "sides", ["select * from x union all select a from one", "select a from one union select * from x"]
)
def test_a_union_with_a_side_of_unknown_columns_says_so(sides):
    read = sql(f"{INTO_ONE} select a from ({sides}) u")
    assert findings(read) == [("missing_ddl", "info", 1)]
    assert all(edge.partial for edge in read.edges)


def test_the_order_of_a_limited_union_decides_its_rows():
    read = sql(f"{INTO_ONE} select name from src union all select label from other order by name limit 3")
    assert edges(read, "indirect") == {"one < src.name", "one < other.label"}


def test_a_virtual_column_may_name_its_table():
    read = sql("insert into two select s.input__file__name, s.name from src s")
    assert (edges(read), findings(read)) == ({"two.b < src.name"}, [])


def test_a_column_may_be_called_current_user():
    read = sql("create table log (`current_user` string); insert into one select current_user from log")
    assert edges(read) == {"one.a < log.current_user"}


def test_a_table_function_that_is_not_known_is_a_finding():
    assert findings(sql(INTO_ONE + "select name from people(1)")) == [("missing_ddl", "info", 1)]
