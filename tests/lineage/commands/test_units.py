"""Command jobs. Where a script is run, real bash says what the jobs must do between them."""

import os
import subprocess
from dataclasses import asdict
from datetime import date

import pytest

from lineage.changes import compare
from lineage.deployment import read_deployment
from lineage.files import Files
from lineage.model import CommandStep, ExportMode, Import, Mode, Read
from lineage.repository import read, read_files
from tests.lineage.reading import repository

DDL = """
create external table ods_orders (id int) partitioned by (dt string) location '/w/ods_orders';
create external table ods_users (id int) partitioned by (dt string) location '/w/ods_users';
create table report (id int) partitioned by (dt string) location '/w/report';
create table totals (dt string, id int) location '/w/totals';
"""
SQOOP = "sqoop {} --connect jdbc:mysql://db/shop --password s3cret-1"
IMPORT, EXPORT = SQOOP.format("import"), SQOOP.format("export")
REPORT = "insert overwrite table report partition (dt='$day') select id from ods_orders where dt='$day'"
TOTALS = "insert overwrite table totals select '$day', id from report where dt='$day'"
ARMS = """
case $1 in orders) pull orders;; users) pull users;; all) pull orders; pull users;; esac
"""
STAND_IN = '#!/bin/bash\nprintf "%s|" "${0##*/}" "$PWD" "$ZONE" "$@" >> "$RECORD"; echo >> "$RECORD"\n'


def jobs(script, commands=True, **files):
    read = repository({"ddl.sql": DDL, "night.sh": f"day=$1\n{script}", **files}, commands=commands)
    return {job.name: job for job in read.jobs}


def programs(job):
    return [step.words[0] if isinstance(step, CommandStep) else step.kind for step in job.steps]


def flow(*commands):
    nodes = (
        f"  - name: n{n}\n    type: command\n    config:\n      command: {command}\n"
        + (f"    dependsOn: [n{n - 1}]\n" if n else "")
        for n, command in enumerate(commands)
    )
    return {"night.flow": "nodes:\n" + "".join(nodes)}


def pull(body):
    return f"day=${{2:-$(date -d yesterday +%F)}}\npull() {{\n{body}\n}}{ARMS}"


TO_TABLE = f"{IMPORT} --table $1 --target-dir /w/ods_$1/dt=$day"
FOLDER = "/w/ods_$1/dt=$day"
REMOVE = f"hadoop fs -rm -r {FOLDER}"
QUERY = "select id from $1 where d = '$(date -d \"$day -1 day\" +%Y%m%d)' and \\$CONDITIONS"
# Each script, with how many jobs it is and the first program of each.
SCRIPTS = {
    "resolved": (pull(f"{REMOVE}\n{TO_TABLE}\nhadoop jar x.jar LzoIndexer {FOLDER}"), 2, "hadoop"),
    "renamed": (
        pull(f"{IMPORT} --table $1 --target-dir /tmp/$1\n{REMOVE}\nhadoop fs -mv /tmp/$1 {FOLDER}"),
        2, "sqoop"),
    "variables": ("PASS='p@$$-1'; export ZONE=east; cd $(dirname $0)/jobs\n" + pull(
        f"sqoop import --connect 'jdbc:mysql://db/shop?a=b' --password $PASS --target-dir {FOLDER} "
        f'--query "{QUERY}"'), 2, "sqoop"),
    "condition": (pull(f"if hadoop fs -test -e {FOLDER}; then {REMOVE}; fi\n{TO_TABLE}"), 2, "bash"),
    "path": ("PATH=$PATH:/opt/bin\n" + pull(TO_TABLE), 2, "bash"),
    "default": ("export ZONE=${SITE:-west}\n" + pull(TO_TABLE), 2, "bash"),
    "wrapped": (pull(f"timeout 60 env ZONE=south {TO_TABLE}"), 2, "timeout"),
    "wrapped shell": (pull(f'timeout 60 sh -c "{TO_TABLE}"'), 2, "bash"),
    "input": (pull(f"mysql <<END\ncall prepare_$1();\nEND\n{TO_TABLE}"), 2, "bash"),
    "shared folder": (pull(TO_TABLE).replace("all)", "all) hadoop fs -rm -r /w;"), 1, "hadoop"),
    "only for all": (pull(TO_TABLE).replace("all)", "all) mysql -e 'call prepare()';"), 1, "mysql"),
}  # fmt: skip


@pytest.mark.parametrize("case", SCRIPTS)
def test_the_jobs_start_what_bash_starts(case, tmp_path):
    text, count, first = SCRIPTS[case]
    root, tools = tmp_path.resolve() / "etl", tmp_path / "bin"
    for folder in (root / "jobs", tools):
        folder.mkdir(parents=True)
    (root / "ddl.sql").write_text(DDL)
    (root / "night.sh").write_text(text)
    for name in ("sqoop", "hadoop", "mysql"):
        (tools / name).write_text(STAND_IN)
        (tools / name).chmod(0o755)

    def run(argv, folder, record, **more):
        given = {"PATH": f"{tools}:{os.defpath}", "RECORD": str(tmp_path / record), "SITE": "north", **more}
        subprocess.run(argv, cwd=folder, env=given, check=True, stdin=subprocess.DEVNULL)

    run(["bash", str(root / "night.sh"), "all", "2024-03-01"], root, "bash")
    deployment = read_deployment(root)
    active = [job for job in deployment.jobs.values() if job.active]
    for job in active:
        for position in range(len(job.steps)):
            launch = deployment.launch(job.name, position, date(2024, 3, 1))
            run(launch.argv, launch.folder, "jobs", **launch.environment)

    assert (tmp_path / "jobs").read_text() == (tmp_path / "bash").read_text()
    assert [programs(job)[0] for job in active] == [first] * count
    assert [write.table for job in active for write in job.writes] == [
        "default.ods_orders",
        "default.ods_users",
    ]
    [password] = deployment.passwords
    assert password in (tmp_path / "bash").read_text()
    assert password not in repr([deployment, *map(asdict, active)])


def test_an_import_that_a_load_then_moves_leaves_the_table_to_the_load():
    load = "load data inpath '/in/orders/$day' overwrite into table ods_orders partition (dt='$day')"
    script = f'{IMPORT} --table orders --where "d=\'$day\'" --target-dir /in/orders/$day\nhive -e "{load}"'
    found = jobs(script)
    assert found == jobs(script, commands=False)
    assert (found["night:ods_orders"].kind, found["night:import_ods_orders"].writes) == ("sql", [])
    assert found["night:import_ods_orders"].imports == [
        Import("mysql:shop.orders", "default.ods_orders", False, "/in/orders/${date}", staged=True)
    ]


@pytest.mark.parametrize(("where", "whole"), [("1=1", True), ("d <= '$day'", True), ("d = '$day'", False)])
def test_an_import_is_of_the_whole_table_or_of_one_period(where, whole):
    [job] = jobs(f'{IMPORT} --table orders --where "{where}" --target-dir /w/ods_orders/dt=$day').values()
    assert (job.imports[0].whole, job.writes[0].mode, job.steps[0].cluster) == (whole, Mode.PARTITION, True)


@pytest.mark.parametrize(
    ("before", "options", "mode", "overwrites_later"),
    [
        ("", "", ExportMode.APPEND, False),
        ("", "--update-key dt,id", ExportMode.UPSERT, False),
        ("", "--update-key id", ExportMode.UPSERT, True),
        ("delete from sales where dt='$day'", "", ExportMode.REPLACE_DATE, False),
        ("delete from sales where dt>='$day'", "", ExportMode.REPLACE_DATE, True),
        ("use shop; truncate table sales", "--update-key id", ExportMode.REPLACE_ALL, False),
        ("truncate table sales_log", "", ExportMode.APPEND, False),
    ],
)
def test_what_an_export_does_to_its_target(before, options, mode, overwrites_later):
    clear = f'mysql -e "{before}"\n' if before else ""
    [job] = jobs(f"{clear}{EXPORT} --table sales --export-dir /w/report/dt=$day {options}").values()
    [export] = job.exports
    assert (export.mode, export.overwrites_later, export.every_date) == (mode, overwrites_later, False)
    assert job.reads == [Read("default.report", 0, 0)]
    assert programs(job) == ["mysql", "sqoop"][not before :]


def test_an_export_takes_the_sql_that_fills_its_folder():
    fill = "insert overwrite directory '/out/$day' select id from report where dt='$day'"
    [job] = jobs(f'hive -e "{fill}"\n{EXPORT} --table sales --export-dir /out/$day').values()
    assert programs(job) == ["use", "insert", "sqoop"]
    assert (job.exports[0].table, job.reads) == ("default.report", [Read("default.report", 0, 0)])


def test_a_sql_job_runs_its_scripts_commands_only_where_commands_are_on():
    script = (
        f'hadoop fs -rm -r /w/report/dt=$day\nhive -e "{REPORT}"\n'
        "hadoop jar x.jar LzoIndexer /w/report/dt=$day\n"
        'hadoop fs -rm -r /w/report/dt=$(date -d "$day -2 day" +%F)'
    )
    [on], [off] = jobs(script).values(), jobs(script, commands=False).values()
    assert (on.kind, programs(on), on.steps[0].may_fail) == ("sql", ["hadoop", "insert", "hadoop"], True)
    assert [each.line for each in on.commands] == [5]  # a rerun needs the earlier date
    assert (off.kind, programs(off), len(off.commands)) == ("sql", ["insert"], 3)


def test_a_script_whose_sql_cannot_be_resolved_owns_all_that_it_writes():
    script = f'n=$(mysql -e "select max(id) from t")\nhive -e "{REPORT}"\nhive -e "{TOTALS} and id < $n"'
    [job] = jobs(script).values()
    assert (job.kind, job.runnable, job.steps[0].words) == (
        "command",
        True,
        ("bash", "${repository}/night.sh", "${date}"),
    )
    assert [write.table for write in job.writes] == ["default.report", "default.totals"]
    assert job.reads == [Read("default.ods_orders", 0, 0)]
    assert [job.runnable for job in jobs(script, commands=False).values()] == [True, False]


@pytest.mark.parametrize("fault", ["and id < $TYPO", "and id < \\${hivevar:n}", "and and"])
def test_a_script_that_would_fail_too_is_not_a_command(fault):
    [job] = jobs(f'hive -e "{REPORT} {fault}"').values()
    assert (job.kind, job.runnable) == ("sql", False)


def test_a_program_keeps_its_place_in_the_flow():
    files = flow("sh night.sh ${dt}", "python score.py ${dt}", "echo done", "sh totals.sh ${dt}")
    found = jobs(
        f'hive -e "{REPORT}"', **files, **{"score.py": "", "totals.sh": f'day=$1\nhive -e "{TOTALS}"'}
    )
    assert {name: job.after for name, job in found.items()} == {
        "night:report": [],
        "night:n1": ["night:report"],
        "totals:totals": ["night:n1"],
    }
    assert found["night:n1"].active
    assert found["night:n1"].files == ["night.flow", "score.py"]


def test_only_what_runs_every_night_is_active():
    copy = f"{IMPORT} --table orders --target-dir /w/ods_orders/dt="
    others = {
        "pull_init.sh": f"day=$1\n{copy}$day",
        "example.sh": f"{IMPORT} --table users --target-dir /w/ods_users/dt=2020-06-14",
        "stream.sh": "spark-submit --class Stream app.jar",
        "cluster.sh": "case $1 in start) ssh a start-dfs.sh; java -jar x.jar;; stop) stop-dfs.sh;; esac",
    }
    assert {name: job.active for name, job in jobs(f"{copy}$day", **others).items()} == {
        "night:ods_orders": True,
        "pull_init:ods_orders": False,
        "example:ods_users": False,
        "stream:Stream": False,
    }


def test_a_command_that_two_scripts_reach_is_one_job():
    found = jobs("sh pull.sh orders $day", **{"pull.sh": pull(TO_TABLE).replace("users) pull users;; ", "")})
    assert [(job.writes[0].table, job.active) for job in found.values()] == [
        ("default.ods_orders", True),
        ("default.ods_users", False),
    ]


def test_the_digest_follows_the_files_but_not_their_passwords():
    def digest(password, code):
        script = f"PASS={password}\nmysql -p{password}x -e 'call p()'\nspark-submit job.py $day"
        [job] = jobs(script, **{"job.py": f"password = '{password}'\n{code}"}).values()
        return job.digest

    assert digest("one-1", "run()") == digest("two-2", "run()") != digest("one-1", "run(2)")


def test_a_changed_command_is_a_change():
    def read(options):
        return repository(
            {"ddl.sql": DDL, "a.sh": f"day=$1\n{EXPORT} --table sales --export-dir /w/totals {options}"}
        )

    assert compare(read("-m 1"), read("-m 1")) == []
    [change] = compare(read("-m 1"), read("--update-key id"))
    assert (change.code, change.subject) == ("command_changed", "a:export_totals")


@pytest.mark.parametrize(
    ("lines", "period", "fires_on", "runnable"),
    [
        (["0 3 * * *"], "day", (), True),
        (["0 3 * * 1", "0 3 * * 4"], "week", (1, 4), True),
        (["0 3 1 * *"], "month", (1,), True),
        (["10 * * * *"], "hour", (), True),
        (["*/5 * * * *"], "hour", (), False),
    ],
)
def test_a_command_has_its_schedulers_period(lines, period, fires_on, runnable):
    crontab = "".join(f"{times} /opt/night.sh\n" for times in lines)
    [job] = jobs(f"{EXPORT} --table sales --export-dir /w/totals", crontab=crontab).values()
    assert (job.period, job.fires_on, job.runnable, job.active) == (period, fires_on, runnable, True)


def test_a_script_gets_its_schedulers_variables_and_arguments():
    crontab = "ZONE=east\n0 3 * * * /opt/night.sh $(date -d yesterday +\\%F)\n"
    [job] = jobs(
        f"echo $day > last\n{EXPORT} --table t --export-dir /w/report/dt=$day", crontab=crontab
    ).values()
    [step] = job.steps
    assert (step.words[2:], step.environment, step.wall_clock) == (("${date}",), {"ZONE": "east"}, False)


def test_a_test_of_the_date_gives_a_command_its_period():
    copy = f"{EXPORT} --table sales --export-dir /w/totals"
    [job] = jobs(f'if [ $(date -d "$day +1 day" +%d) = 01 ]; then {copy}; fi').values()
    assert (job.period, job.fires_on, programs(job)) == ("month", (1,), ["sqoop"])


def test_an_import_into_an_hours_folder_is_hourly():
    hours = "create table clicks (id int) partitioned by (dt string, hr string) location '/w/clicks';"
    read = repository({"a.sh": f"{IMPORT} --table c --target-dir /w/clicks/dt=$1/hr=$2", "h.sql": hours})
    [job] = read.jobs
    assert read.tables["default.clicks"].date_keys == {"dt": "%Y-%m-%d", "hr": "%H"}
    assert (job.period, job.steps[0].words[-1]) == ("hour", "/w/clicks/dt=${date}/hr=${date:%H}")


@pytest.mark.parametrize(
    ("first", "expected"),
    [
        ("", [("pull.sh", "orders"), ("pull.sh", "users")]),
        ("export ZONE=east", [("night.sh", "${date}")]),
        ("[ -f /tmp/stop ] && exit", [("night.sh", "${date}")]),
    ],
)
def test_a_called_script_is_the_unit_unless_its_caller_adds_something(first, expected):
    called = pull(f"if hadoop fs -test -e {FOLDER}; then {REMOVE}; fi\n{TO_TABLE}")
    found = jobs(f"{first}\nsh pull.sh all $day", **{"pull.sh": called}).values()
    steps = [job.steps[0] for job in found if job.active]
    assert [(step.file, step.words[2]) for step in steps] == expected


def test_what_a_crontab_starts_elsewhere_or_for_the_machine_does_not_run():
    crontab = "0 1 * * * ssh edge /opt/night.sh\n0 2 * * * ntpdate clock\n"
    found = jobs(f"{EXPORT} --table sales --export-dir /w/totals", crontab=crontab)
    assert {name: (job.active, job.runnable) for name, job in found.items()} == {
        "night:export_totals": (True, False),
        "crontab:ntpdate": (False, True),
    }


@pytest.mark.parametrize("file", [("a.job", "type=command\ncommand="), ("crontab", "0 1 * * * ")])
def test_a_password_in_a_schedulers_own_command_reaches_only_the_worker(file, tmp_path):
    (tmp_path / "ddl.sql").write_text(DDL)
    (tmp_path / file[0]).write_text(f"{file[1]}{EXPORT} --table sales --export-dir /w/totals\n")
    deployment = read_deployment(tmp_path)
    [name] = deployment.jobs
    assert "s3cret-1" in deployment.launch(name, 0, date(2024, 3, 1)).argv
    assert deployment.passwords == {"s3cret-1"}
    assert "s3cret" not in repr(deployment)


@pytest.mark.parametrize(
    ("use", "runs"), [("--password ${db.password}", True), ("-D x=${db.password}", False)]
)
def test_a_flows_secret_parameter_reaches_only_the_worker(use, runs, tmp_path):
    (tmp_path / "ddl.sql").write_text(DDL)
    (tmp_path / "db.properties").write_text("db.password=s3cret-1\n")
    command = f"sqoop export --connect jdbc:mysql://db/shop --table sales --export-dir /w/totals {use}"
    (tmp_path / "a.job").write_text(f"type=command\ncommand={command}\n")
    deployment = read_deployment(tmp_path)
    [job] = deployment.jobs.values()
    assert job.runnable == runs
    assert "s3cret" not in repr(read(tmp_path, commands=True))
    if runs:
        assert "s3cret-1" in deployment.launch(job.name, 0, date(2024, 3, 1)).argv
        assert deployment.passwords == {"s3cret-1"}


@pytest.mark.parametrize(
    ("command", "module", "cluster"),
    [
        ("python3 mail.py", "import csv", False),
        ("python3 mail.py", "import subprocess", True),
        ("python3 mail.py", "import pyflink", True),
        ("python3 /opt/other.py", "import csv", True),
        ("spark-submit mail.py", "import csv", True),
    ],
)
def test_a_program_counts_as_cluster_work_unless_its_code_shows_otherwise(command, module, cluster):
    [job] = jobs(f"{command} $day", **{"mail.py": "import shared", "shared.py": module}).values()
    assert job.steps[0].cluster == cluster


@pytest.mark.parametrize(
    "start",
    [{"crontab": "0 3 * * * sh /opt/a.sh tiger7\n"}, {"a.job": "type=command\ncommand=sh a.sh tiger7"}],
)
@pytest.mark.parametrize("work", ["sqoop import --connect $(lookup) --table t", "java -jar $(ls x*.jar)"])
def test_a_password_that_a_scheduler_gives_as_an_argument_is_not_kept(start, work):
    found = read_files(Files.of({"a.sh": f"{work} --password $1; hdfs dfs -touchz /done", **start}))
    assert "tiger7" not in repr(found)
    assert [job.runnable for job in found.jobs] == [False]
