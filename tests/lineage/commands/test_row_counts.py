import json

import pytest

from tests.lineage.commands.test_transfers import CONNECT, DDL
from tests.lineage.reading import repository

INTO = "--target-dir /wh/ods/dt=$d"
LOAD = "hive -e \"load data inpath '/in/o/$d' overwrite into table ods partition (dt='$d')\""
KEEP = "hive -e \"insert into table report select dt, sum(total) from ods where dt = '$d' group by dt\""
REPLACE = KEEP.replace("insert into", "insert overwrite")
UPSERT = "--update-mode allowinsert --update-key"


def read(script, job=""):
    script = f"d=${{1:-$(date -d '-1 day' +%F)}}\n{script}\n"
    return repository({"ddl.sql": DDL, "a.sh": script, "job.json": job})


def query(sql):
    return f'--query "{sql}" {INTO}'


def only(transfers):
    (where,) = {each.where for each in transfers}
    return where


@pytest.mark.parametrize(
    ("options", "where"),
    [
        (f"--table o {INTO}", ""),
        (f"--table o --where \"day = '$d'\" {INTO}", "day = '${date}'"),
        (f'--table o --where "day = $(date -d $d +%Y%m%d)" {INTO}', "day = ${date:%Y%m%d}"),
        (query(r"select id, total from o where 1=1 and \$CONDITIONS"), ""),
        (query(r"select * from shop.o x where x.day = '$d' and \$CONDITIONS"), "day = '${date}'"),
        (
            query(r"select * from o where (date_format(a,'%Y-%m-%d')='$d' or b='$d') and \$CONDITIONS"),
            "(date_format(a, '%Y-%m-%d') = '${date}' OR b = '${date}')",
        ),
        (query(r"select * from o where a = 1 or b = 2 and \$CONDITIONS"), "a = 1 OR b = 2"),
        (f"--table o --target-dir /in/o/$d\n{LOAD}", ""),
        ("--table o --hive-import --hive-overwrite --hive-table shop.plain", ""),
        ("--table o --hive-import --hive-table ods --hive-partition-key dt --hive-partition-value $d", ""),
        # The counts may rightly differ:
        (query("select o.id from o join p on o.id = p.id"), None),
        (query("select a.id from o a, o b"), None),
        (query("select count(*) from o"), None),
        (query("select id from o group by id"), None),
        (query("select distinct id from o"), None),
        (query("select id from o limit 5"), None),
        (query("select id from (select id from o limit 5) x"), None),
        (query("select id from o union all select id from o"), None),
        (query("select id from o where id in (select id from p)"), None),
        (query("select id from o where day = curdate()"), None),
        (query("select id from o where day > now() - interval 1 day"), None),
        (query("select id from o where id > $(cat last)"), None),
        (f"--table o --where '1 = 1 limit 5' {INTO}", None),
        (f"--table o --incremental append --check-column id --last-value 7 {INTO}", None),
        ("--table o --hive-import --hive-table shop.plain", None),
        ('--table o --target-dir /wh/ods/dt=$(date -d "$d -1 day" +%F)', None),
        (f"--table o {INTO}\nsqoop import {CONNECT} --table p --append {INTO}", None),
        (
            f"--table o --target-dir /in/o/$d\n{LOAD}\n{LOAD.replace('/o/', '/p/').replace('overwrite', '')}",
            None,
        ),
    ],
)
def test_an_import_is_compared_by_its_own_filter(options, where):
    assert only(read(f"sqoop import {CONNECT} {options}").imports) == where


@pytest.mark.parametrize(
    ("before", "options", "where"),
    [
        (KEEP, f"--export-dir /wh/report {UPSERT} day", ""),
        (REPLACE, f"--export-dir /wh/report {UPSERT} day", None),
        (KEEP, f"--export-dir /wh/report {UPSERT} sales", None),
        (KEEP, "--export-dir /wh/report --update-key day", None),
        (KEEP, "--export-dir /wh/report", None),
        ("", f"--export-dir /wh/ods/dt=$d {UPSERT} id", None),
        (
            "",
            f"--hcatalog-table ods --hcatalog-partition-keys dt --hcatalog-partition-values $d "
            f"{UPSERT} id,dt",
            "dt = '${date}'",
        ),
    ],
)
def test_an_export_is_compared_where_its_dates_can_be_told_apart(before, options, where):
    assert only(read(f"{before}\nsqoop export {CONNECT} --table r {options}").exports) == where


def datax(inward, connection, **settings):
    connection = [{"jdbcUrl": "jdbc:mysql://db/shop", **connection}]
    sides = [
        {"name": "mysqlreader", "parameter": {"connection": connection, **settings}},
        {"name": "hdfswriter", "parameter": {"path": "/wh/ods/dt=${dt}", "writeMode": "append"}},
    ]
    job = {"job": {"content": [dict(zip(["reader", "writer"], sides[:: 1 if inward else -1], strict=True))]}}
    found = read('python datax.py -p "-Ddt=$d" job.json', json.dumps(job))
    return only(found.imports if inward else found.exports)


def test_datax_has_its_filter_in_where_or_in_the_query():
    assert datax(True, {"table": ["o"]}, where="day = '${dt}'") == "day = '${date}'"
    assert datax(True, {"querySql": ["select id from o where day = '${dt}'"]}) == "day = '${date}'"
    assert datax(True, {"table": ["o_1", "o_2"]}) is None
    assert datax(True, {"querySql": ["select id from o", "select id from o"]}) is None


def test_a_datax_export_is_compared_with_what_it_deletes_first():
    table = {"table": ["r"]}
    assert datax(False, table, preSql=["delete from @table where day = '${dt}'"]) == "day = '${date}'"
    assert datax(False, table, preSql=["truncate table r"]) == ""
    assert datax(False, table, preSql=["truncate table other"]) is None
    assert datax(False, table, writeMode="replace", column=["id", "total"]) is None
