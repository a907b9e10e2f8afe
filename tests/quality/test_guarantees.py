import pytest

from lineage import repository
from quality.suggestions import guarantees

DDL = """
create table s (a string, b int, c bigint) partitioned by (dt string);
create table u (a string, b int);
create table p (a string, b int) partitioned by (part string);
create table t (x string, y int) partitioned by (dt string);
"""
DAY = "from s where dt = '$do_date'"


def read(folder, *queries, head=""):
    load = "insert overwrite table t partition (dt = '$do_date')"
    sql = ";\n".join(f"{head} {load} {query}" for query in queries)
    (folder / "ddl.sql").write_text(DDL)
    (folder / "load.sh").write_text(f'do_date=$(date -d "-1 day" +%F)\nhive -e "{sql};"\n')
    found = repository.read(folder, "shop")
    (job,) = found.jobs
    assert job.runnable
    known = guarantees.of(found.tables["shop.t"], job, found.tables)
    return " ".join(known.key), known.copy_of


@pytest.mark.parametrize(
    ("query", "key", "copy_of"),
    [
        (f"select a, b {DAY}", "", "shop.s"),
        (f"select upper(A), my_udf(b) + 1 from (select * {DAY}) q", "", ""),
        (f"select upper(A), b from (select * {DAY}) q", "", "shop.s"),
        (f"select a, sum(b) over (partition by a) {DAY} distribute by a", "", "shop.s"),
        ("select * from u", "", "shop.u"),
        ("select a, b from p", "", ""),
        ("select a, b from s", "", ""),
        ("select a, b from s where dt = '2024-03-01'", "", ""),
        ("select a, b from s where dt = date_sub('$do_date', 1)", "", ""),
        (f"select a, b {DAY} and b > 0", "", ""),
        (f"select a, b {DAY} and a = 'x'", "", ""),
        (f"select a, b {DAY} or a = 'x'", "", ""),
        (f"select a, b {DAY} limit 5", "", ""),
        (f"select distinct a, b {DAY}", "", ""),
        (f"select max(a), count(1) {DAY}", "", ""),
        (f"select a, b from (select * {DAY}) q where b = 1", "", ""),
        (f"select a, b {DAY} union all select a, b from u", "", ""),
        ("select a, b from u tablesample (10 percent)", "", ""),
        ("select u.a, v.b from u left join u v on u.a = v.a", "", ""),
        ("select e, b from u lateral view explode(split(a, ',')) l as e", "", ""),
        ("select e, b from (select * from u) q lateral view explode(split(a, ',')) l as e", "", ""),
        ("select stack(2, a, b, a, b) as (p, q) from u", "", ""),
        ("select transform(a, b) using 'cat' as (p, q) from u", "", ""),
        (f"select a, count(1) {DAY} group by a", "x", ""),
        (f"select a, b {DAY} group by b, s.A having count(1) > 1", "x y", ""),
        (f"select a, count(1) {DAY} group by a, dt", "x", ""),
        (f"select substr(a, 1, 2), count(1) {DAY} group by substr(a, 1, 2)", "x", ""),
        (f"select k, n from (select count(1) n, a k {DAY} group by a) q where n > 1", "x", ""),
        (f"select 'k', n from (select count(1) n, a k {DAY} group by a) q", "", ""),
        (f"select k, b from (select a k {DAY} group by a) q join u on k = a", "", ""),
        ("select a, count(1) from s group by a, dt", "", ""),
        (f"select a, count(1) {DAY} group by a, b", "", ""),
        (f"select upper(a) as a, count(1) {DAY} group by a", "", ""),
        (f"select max(a), c {DAY} group by c", "", ""),  # a bigint does not fit an int
        (f"select max(b), a {DAY} group by a", "", ""),
        (f"select a, b {DAY} group by a, b with rollup", "", ""),
        (f"select a, b {DAY} group by cube(a, b)", "", ""),
        (f"select a, b {DAY} group by a, b grouping sets (a, b)", "", ""),
        (f"select a, 1 {DAY} group by a union all select a, 2 {DAY} group by a", "", ""),
    ],
)
def test_what_a_query_guarantees(tmp_path, query, key, copy_of):
    assert read(tmp_path, query) == (key, copy_of)


def test_a_cte_hides_the_table_of_its_name(tmp_path):
    head = f"with u as (select a, count(1) b {DAY} group by a)"
    assert read(tmp_path, "select * from u", head=head) == ("x", "")


def test_a_second_load_guarantees_nothing(tmp_path):
    assert read(tmp_path, f"select a, b {DAY}", "select a, b from u") == ("", "")
