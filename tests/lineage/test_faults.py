"""Findings that stop a job, and text that is not UTF-8."""

import pytest

from lineage.repository import read
from tests.lineage.reading import SCHEMA, findings, repository, sample, script, shell

GOOD = "insert overwrite table daily partition (dt='$d') select name from src where dt='$d'"


@pytest.mark.parametrize(
    ("text", "code"),
    [
        ("insert overwrite table one select nmae from src", "unknown_column"),
        ("insert overwrite table one select id, name from src", "column_count"),
        ("insert overwrite table one select id from src, other", "ambiguous_column"),
        ("insert overwrite table one select label from ohter", "unknown_table"),
        ("insert overwrite table two select name b, city a from src", "column_order"),
        ("insert overwrite table one select name from src where dt = $d", "unquoted_date"),
        (
            "create temporary table t as select nmae from src; insert overwrite table one select * from t",
            "unknown_column",
        ),
    ],
)
def test_a_finding_stops_its_own_job_and_not_another_on_the_same_line(text, code):
    good, bad = shell(f"{GOOD}; {text}").jobs
    assert good.runnable
    assert (bad.active, bad.runnable, [each.code for each in bad.faults]) == (True, False, [code])
    assert f"{code} at load.sh:2. {bad.faults[0].message}" in str(bad.missing)


def test_what_tierline_makes_safe_stops_nothing():
    read = shell(GOOD.replace("overwrite", "into") + " and dt < current_date")
    assert {each.code for each in read.findings} == {"append", "sql_clock"}
    assert read.jobs[0].runnable


def test_an_error_that_another_definition_explains_stops_nothing():
    load = script("insert overwrite table one select name from src")
    read = repository({"schema.sql": SCHEMA, "new.sql": "create table one (a string, b int)", "a.sh": load})
    assert ("column_count", "info", 2) in findings(read)
    assert read.jobs[0].runnable


def test_a_job_that_lacks_more_has_nothing_to_overrule():
    [job] = shell(r"insert overwrite table one select nmae from src where city = '\${city}'").jobs
    assert ("city" in str(job.missing), job.faults) == (True, [])


def test_latin_1_gives_the_right_text_and_names_the_encoding():
    found = sample("latin-1")
    assert "'Müller'" in found.jobs[0].statements[0].sql
    assert found.jobs[0].runnable
    assert "Latin-1" in str(found.findings[0].message)


def saved(tmp_path, text, encoding):
    (tmp_path / "schema.sql").write_text(SCHEMA)
    (tmp_path / "load.sh").write_text(script(text), encoding)
    return read(tmp_path)


@pytest.mark.parametrize(
    ("word", "encoding"),
    [
        *((word, "gbk") for word in ("男", "北京市", "VIP会员", "訂單")),
        *((word, "cp1252") for word in ("café", "Größe", "Müller")),
    ],
)
def test_short_text_is_read_rightly(tmp_path, word, encoding):
    found = saved(tmp_path, f"{GOOD} and city = '{word}'", encoding)
    assert word in found.jobs[0].statements[0].sql
    assert found.jobs[0].runnable
    assert findings(found) == [("assumed_encoding", "warning", 2)]


LITTLE_TEXT = [
    ("São Paulo", "cp1252"),
    ("niño", "cp1252"),
    ("für", "cp1252"),
    ("£", "cp1252"),
    ("iOS端", "gbk"),
]


@pytest.mark.parametrize(("word", "encoding"), LITTLE_TEXT)
def test_text_is_right_or_its_job_does_not_run(tmp_path, word, encoding):
    [job] = saved(tmp_path, f"{GOOD} and city = '{word}'", encoding).jobs
    assert word in job.statements[0].sql or "assumed_encoding" in str(job.missing)


@pytest.mark.parametrize(("word", "encoding"), LITTLE_TEXT)
def test_the_other_files_decide_where_one_has_little_text(tmp_path, word, encoding):
    notes = {"gbk": "-- 订单明细表，每天凌晨加载", "cp1252": "-- Größe der Aufträge, geprüft in Zürich"}
    (tmp_path / "notes.sql").write_text(notes[encoding], encoding)
    [job] = saved(tmp_path, f"{GOOD} and city = '{word}'", encoding).jobs
    assert word in job.statements[0].sql
    assert job.runnable


def test_comments_depend_on_no_encoding(tmp_path):
    ddl = "create table if not exists t (a string comment '名称')"
    assert findings(saved(tmp_path, f"{ddl}; {GOOD} -- '订单'", "gbk")) == []
