import os
import random
import sqlite3
import subprocess
from collections import Counter
from contextlib import closing
from unittest import mock

import pytest

from lineage.cache import Cache, entries, pool, store
from lineage.cache.fingerprints import fingerprint
from lineage.cache.store import Store
from lineage.files import Files
from lineage.graph.edges import Tracer
from lineage.model import Column, Table
from lineage.repository import Secrets, read_files

PASSWORD = "hunter2-Xq7"
INSERT = "insert overwrite table"

# Each file's possible texts. Most of them change what another file means.
TEXTS = {
    "ddl.sql": [
        "use shop; create table src (a int, b int) partitioned by (dt string);"
        "create table dst (a int, b int) partitioned by (dt string);",
        "use shop; create table src (b int comment 'B', a int) partitioned by (dt string);"
        "create table dst (x int, y int) partitioned by (dt string);",
        "use mart; create table src (a int, b int, c int); create table dst (a int, b int, dt string);",
    ],
    "alter.sql": ["alter table shop.src change a z int;", "alter table shop.made change a q int;"],
    "view.sql": [
        "create view shop.v as select * from shop.src;",
        "create view shop.v as select b a, a b, dt from shop.src where dt > '2020-01-01';",
    ],
    "env.sh": ["DB=shop; BACK=1", "DB=mart; BACK=7", f"DB=shop; BACK=2; DB_PASSWORD={PASSWORD}"],
    "lib/env.sh": ["DB=other; BACK=3"],
    "jobs/load.sh": [
        f". /opt/env.sh\nhive -e \"use $DB; {INSERT} dst partition (dt='$1') select a, b from src "
        "where dt between date_sub('$1', $BACK) and '$1'\"",
        f"hive -e \"{INSERT} dst partition (dt) select * from v where dt='$1'\"",
        f"\n\nhive -e \"{INSERT} $WHERE.dst partition (dt) select * from shop.src where dt='$1'\"",
    ],
    "jobs/made.sh": [
        'hive -e "drop table if exists shop.made; create table shop.made as select * from shop.src"',
        'hive -e "create table shop.made like shop.dst; insert into shop.made select * from shop.v"',
        'hive -e "create table t as select * from shop.v; drop table shop.made; '
        'alter table t rename to shop.made"',
    ],
    "jobs/files.sh": [
        "hive --hivevar day=$1 -f /opt/sql/top.hql",
        "for f in /opt/sql/*.hql; do hive --hivevar day=$1 -f $f; done",
    ],
    "sql/top.hql": [
        f"{INSERT} shop.top select * from shop.made;",
        f"source /opt/sql/more.hql; {INSERT} shop.top select a, '${{day}}' from shop.src;",
        f"{INSERT} shop.top select a, current_date dt from ${{lake}}.src;",
    ],
    "sql/more.hql": [
        f"{INSERT} shop.more select a + 1 n, n * 2 m from shop.top;",
        f"create temporary table w as select * from shop.src; {INSERT} shop.more select * from w;",
        f"{INSERT} shop.more select '订单' from lake.shop.src;".encode("gbk"),
        f"{INSERT} shop.more selec;",
    ],
    "jobs/export.sh": [
        f"sqoop export --connect jdbc:mysql://db/r --password {PASSWORD} --table t --hcatalog-table dst",
        "sqoop export --connect jdbc:mysql://db/r --password 密码-1 --table t --hcatalog-table dst",
        ". /opt/env.sh\nsqoop import --connect jdbc:mysql://db/r --password $DB_PASSWORD --table t "
        "--hive-import --hive-table $DB.src",
    ],
    "jobs/report.py": [
        "import os, names\nos.system(f'hive -e \"insert into {names.T} select * from shop.dst\"')",
    ],
    "jobs/names.py": ["T = 'shop.report'", "T = 'shop.top'"],
    "load.job": ["type=command\ncommand=sh jobs/load.sh 2024-01-01", "type=command\ncommand=hive -f top.hql"],
    "crontab": [
        "0 3 * * * sh /opt/jobs/load.sh $(date +\\%F)",
        "0 * * * * sh /opt/jobs/load.sh $(date +\\%F)",
    ],
}
OPTIONS = {
    "database": ["default", "shop"],
    "variables": [{}, {"WHERE": "shop", "lake": "shop"}, {"WHERE": "mart", "lake": "mart"}],
    "known": [{}, {"shop.top": Table("shop.top", columns=[Column("k"), Column("day")], ddl="…")}],
    "commands": [False, True],
}
FIRST = {path: texts[0] for path, texts in TEXTS.items()}


def read(texts, **options):
    data = {path: text if isinstance(text, bytes) else text.encode() for path, text in texts.items()}
    return read_files(Files(data, lambda path, size: data[path][:size]), **options)


def cached(path, texts, secret="key", cores=1, **options):
    with Cache(Store(path, secret), cores):
        return read(texts, **options)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "cache"


@pytest.fixture
def made(monkeypatch):
    """How often this process has run each step."""
    counts, make = Counter(), entries.make
    monkeypatch.setattr(
        entries, "make", lambda step, *rest: counts.update([step.__name__]) or make(step, *rest)
    )
    return counts


@pytest.fixture
def eager(monkeypatch):
    monkeypatch.setattr(pool, "TASKS_TO_START", 1)
    monkeypatch.setattr(pool, "TASKS_TO_SHARE", 1)


def edit(rng, texts, options):
    name, roll = rng.choice(list(TEXTS)), rng.random()
    if roll < 0.15:
        option = rng.choice(list(OPTIONS))
        options[option] = rng.choice(OPTIONS[option])
    elif roll < 0.25:
        texts.pop(name, None)
    elif roll < 0.35 and name in texts:
        texts[rng.choice(["old/", "sql/", "z"]) + name.rpartition("/")[2]] = texts.pop(name)
    else:
        texts[name] = rng.choice(TEXTS[name])


@pytest.mark.parametrize("seed", range(int(os.environ.get("TIERLINE_TEST_SEEDS", "2"))))
def test_after_any_edits_the_result_is_that_of_a_cold_reading(path, seed):
    rng = random.Random(seed)
    texts, options = {name: rng.choice(each) for name, each in TEXTS.items()}, {}
    for _ in range(12):
        edit(rng, texts, options)
        cold = read(texts, **options, secrets=(wanted := Secrets()))
        assert fingerprint(cached(path, texts, **options, secrets=(found := Secrets()))) == fingerprint(cold)
        assert found == wanted
        assert "read_failed" not in {finding.code for finding in cold.findings}


def test_only_what_a_change_reaches_is_worked_out_again(path, made):
    cached(path, FIRST)
    made.clear()
    cached(path, FIRST)
    assert not made
    cached(path, FIRST | {"sql/top.hql": f"{INSERT} shop.top select b from shop.made;"})
    assert made == {"_script": 1, "_session": 1, "_trace": 1, "_all_loads": 1}


@pytest.mark.parametrize(
    ("words", "password", "read_again"),
    [
        (f"--password {PASSWORD}", PASSWORD, 0),
        ("--password $DB_PASSWORD", PASSWORD, 0),
        (f"--password '密\\码{PASSWORD}'", f"密\\码{PASSWORD}", 0),
        ("--password $A$B", "tiger7scott", 1),
        ("--username tiger7 \\\n --password tiger7", "tiger7", 1),
    ],
)
def test_no_entry_holds_a_password(path, made, words, password, read_again):
    texts = {"env.sh": TEXTS["env.sh"][2], "note.sql": f"set my.password={PASSWORD};"}
    texts["a.sh"] = f". env.sh; A=tiger7; B=scott\nsqoop import {words} --table t --hive-table shop.src"
    with Cache(kept := Store(path, "key"), 1) as cache:
        read(texts, secrets=(first := Secrets()))
    stored = repr([kept.get(key) for key in cache.made])
    kept.save({})
    assert ("shop.src" in stored) != read_again
    assert PASSWORD not in stored
    assert "tiger7" not in stored
    assert b"shop.src" not in path.read_bytes()
    made.clear()
    cached(path, texts, secrets=(second := Secrets()))
    assert made["_script"] == read_again
    assert second == first
    assert password in second.passwords


def test_a_passing_failure_is_not_kept(path, monkeypatch):
    texts = {"a.sql": "insert into a select b from c"}
    with monkeypatch.context() as patch:
        patch.setattr(Tracer, "trace", mock.Mock(side_effect=MemoryError))
        assert not cached(path, texts).edges
    assert cached(path, texts).edges


def change_rows(path, sql):
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.execute(sql)


@pytest.mark.parametrize("fault", ["secret", "version", "swapped", "altered", "overwritten"])
def test_entries_that_cannot_be_trusted_are_replaced(path, made, monkeypatch, fault):
    texts = {name: FIRST[name] for name in ("ddl.sql", "env.sh", "jobs/load.sh")}
    first, steps = cached(path, texts), made.copy()
    secret = "other" if fault == "secret" else "key"
    if fault == "version":
        monkeypatch.setattr(store, "VERSION", b"newer")
    elif fault == "swapped":
        change_rows(path, "update entry set sealed = (select sealed from entry where rowid = 1)")
        change_rows(path, "delete from entry where rowid = 1")
    elif fault == "altered":
        change_rows(path, "update entry set sealed = iif(rowid % 2, null, substr(sealed, rowid))")
    elif fault == "overwritten":
        path.write_bytes(b"nonsense" * 1000)
    for expected in (steps, {}):
        made.clear()
        assert cached(path, texts, secret) == first
        assert made == expected


def test_a_file_that_cannot_be_written_costs_only_time(path):
    assert cached(path / "no folder" / "cache", FIRST) == read(FIRST)


def test_the_oldest_entries_make_room(path, monkeypatch):
    monkeypatch.setattr(store, "MAX_BYTES", 2500)
    kept = Store(path, "key")
    for key in (b"1", b"2", b"3"):
        kept.save({key: entries.Entry((), random.Random(0).randbytes(1000))})
    assert [bool(kept.get(key)) for key in (b"1", b"2", b"3")] == [False, True, True]
    kept.save({})


def test_a_small_repository_starts_no_process(path, monkeypatch):
    monkeypatch.setattr(subprocess, "Popen", None)
    assert cached(path, FIRST, cores=8) == read(FIRST)


@pytest.mark.slow
def test_other_processes_give_the_same_result_and_then_end(path, made, eager, monkeypatch):
    (path.parent / "sqlglot.py").write_text(
        "raise SystemExit"
    )  # as in a repository that is the current folder
    monkeypatch.chdir(path.parent)
    cold = read(FIRST)
    with Cache(Store(path, "key"), 2) as cache:
        assert fingerprint(read(FIRST)) == fingerprint(cold)
        processes = list(cache.pool._processes.values())
    assert not made["_session"]
    assert [each.poll() is None for each in processes] == [False, False]


@pytest.mark.slow
def test_a_process_ends_when_its_parent_is_gone():
    connection, process = pool._start()
    connection.close()
    assert process.wait(60) == 1


def test_the_tasks_of_a_process_that_dies_are_done_without_it(path, eager, monkeypatch):
    monkeypatch.setattr(pool, "_MAIN", "import os; os.read(0, 1)")
    assert cached(path, FIRST, cores=2) == read(FIRST)
