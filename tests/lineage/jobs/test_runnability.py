"""Scripts whose SQL can be run alone, and the advice for those whose SQL cannot."""

import pytest

from tests.lineage.reading import SCHEMA, findings, repository, sample, sql

LOAD = "hive -e \"load data inpath '/in/$1' overwrite into table daily partition (dt='$1')\""
SWAP = "create table t as select name from src; alter table one rename to old; alter table t rename to one"
PYTHON = """import sys, requests
from pyhive import hive
c = hive.connect('h').cursor()
BEFORE c.execute("insert overwrite table daily partition (dt='%s') select name from src" % sys.argv[1])
"""
INSERT = "hive -e \"insert overwrite table daily partition (dt='$d') select name from src\""


def job_of(script, **options):
    [job] = repository({"schema.sql": SCHEMA, "a.sh": script}, **options).jobs
    return job


def loads_its_date(job):
    return job.active and job.runnable and job.writes[0].mode.dated


@pytest.mark.parametrize(
    "name", ["guarded-load", "typo-in-fallback", "azkaban-hivevar", "azkaban-env", "azkaban-start"]
)
def test_a_sample_loads_its_date(name):
    [job] = sample(name).jobs
    assert loads_its_date(job)


@pytest.mark.parametrize("name", ["subshell-in-substitution", "slip-in-backticks"])
def test_what_bash_runs_has_no_syntax_error(name):
    read = sample(name)
    assert read.jobs[0].runnable
    assert "shell_syntax" not in str(findings(read))


def test_a_typo_in_a_date_format_is_reported_even_where_it_is_not_reached():
    [finding] = [each for each in sample("typo-in-fallback").findings if each.code == "date_format"]
    assert finding.line == 2
    assert "%f" in str(finding.message)


@pytest.mark.parametrize(
    "script",
    [
        "if hdfs dfs -test -d /in/$1/; then LOAD; else echo none; fi",
        "hadoop fs -ls hdfs://nn:8020/in/$1/* >/dev/null || exit 1; LOAD",
        "set -e; hadoop fs -test -e /in/$1; LOAD",
        "n=$(hadoop fs -ls /in/$1 | wc -l); if [ $n -gt 0 ]; then LOAD; fi",
        "n=`hadoop fs -du -s /in/$1 | awk '{print $1}'`; [ \"$n\" -eq 0 ] && exit; LOAD",
        "if [ ! -f /in/$1 ]; then exit 1; fi; LOAD",
    ],
)
def test_a_load_behind_a_test_for_its_files(script):
    job = job_of(script.replace("LOAD", LOAD))
    assert loads_its_date(job)
    assert not job.writes[0].marker


def test_a_load_waits_for_the_marker_that_its_script_looks_for():
    job = job_of(f"hadoop fs -test -e /in/$1/_SUCCESS && {LOAD}")
    assert loads_its_date(job)
    assert job.writes[0].marker


@pytest.mark.parametrize("test", ["hadoop fs -test -e /in/$1/_LOADED ||", "hadoop fs -test -e /other/$1 &&"])
def test_a_test_for_other_files_is_not_taken_to_pass(test):
    assert "condition at a.sh:1" in str(job_of(f"{test} {LOAD}").missing)


def test_many_loads_each_behind_a_test():
    each = "hadoop fs -test -e /in/$t/$1; if [ $? -eq 0 ]; then " + LOAD.replace("/in/", "/in/$t/") + "; fi"
    schema = "".join(f"create table t{n} (a int) partitioned by (dt string);" for n in range(12))
    files = {"schema.sql": schema, "a.sh": f"for t in t{{0..11}}; do {each.replace('daily', '$t')}; done"}
    assert [loads_its_date(job) for job in repository(files).jobs] == [True] * 12


@pytest.mark.parametrize(
    "options",
    [
        "while [ $# -gt 0 ]; do case $1 in -d|--date) d=$2; shift 2;; *) exit 1;; esac; done",
        'for a in "$@"; do case $a in --date=*) d=${a#*=};; esac; done',
        'd=$(date -d yesterday +%F); for a; do case "$a" in dt=*) d="${a#dt=}";; esac; done',
        "d=${1#--biz-date=}",
        'if [ "$1" = "--date" ]; then d=$2; else exit 1; fi',
    ],
)
def test_a_date_given_by_name(options):
    assert loads_its_date(job_of(f"{options}\n{INSERT}"))


@pytest.mark.parametrize(
    ("before", "runs"),
    [
        ("hive -e 'show tables' 2>&1 | grep -v WARN", True),
        ("set -o pipefail; x=$(hive -e 'show tables' | grep -v WARN | tee a.log)", True),
        ("hive -e 'select count(*) from src' | grep -q '^[1-9]'", False),
    ],
)
def test_a_filter_on_what_hive_prints_does_not_end_the_script(before, runs):
    assert job_of(f"set -e; d=$1\n{before}\n{INSERT}").runnable == runs


@pytest.mark.parametrize(
    "clauses", ["group by name where id > 0", "order by name group by name", "limit 5 where id > 0"]
)
def test_clauses_out_of_order_do_not_parse(clauses):
    read = sql(f"insert overwrite table one select name from src {clauses}")
    assert ("parse_error", "error", 1) in findings(read)
    assert not any(job.runnable for job in read.jobs)
    assert not any(job.runnable for job in sample("where-after-group").jobs)


def test_an_unknown_argument_can_be_given_as_advised():
    script = f"d=$1\n{INSERT.replace('from src', 'from src where city = $2')}"
    assert "argument2 is not known" in str(job_of(script).missing)
    assert loads_its_date(job_of(script, variables={"argument2": "7"}))


def test_an_hour_can_be_given_as_advised():
    files = {
        "schema.sql": "create table t (a int) partitioned by (dt string, hr string);",
        "a.sql": "insert overwrite table t partition (dt='${dt}', hr='${hr}') select 1",
    }
    assert "hr='${date:%H}'" in str(repository(files).jobs[0].missing)
    [job] = repository(files, variables={"dt": "${date}", "hr": "${date:%H}"}).jobs
    assert loads_its_date(job)
    assert job.period == "hour"


def test_no_variable_is_asked_for_that_the_script_would_overwrite():
    load = f"d=$1\n{INSERT.replace('from src', 'from src where id > $n')}"
    assert "works out n as it runs" in str(job_of(f"n=$(curl -s x)\n{load}").missing)
    assert loads_its_date(job_of(f"n=${{N:-$(curl -s x)}}\n{load}", variables={"N": "7"}))


@pytest.mark.parametrize(
    "script",
    [
        "if python is_workday.py; then INSERT; fi",
        "n=$(hive -e 'select 7'); INSERT_N",
        "if [ ${d:8} = 01 ]; then INSERT; else INSERT_7; fi",
        "INSERT; spark-sql -e \"insert into daily partition (dt='$d') select city from src\"",
        f"curl x > a.csv; {LOAD.replace('inpath', 'local inpath').replace('/in/$1', 'a.csv')}",
        INSERT.replace("-e", "-i /etc/init.sql -e"),
        INSERT.replace("insert", "set fs.s3a.secret.key=abcDEF123456; insert"),
    ],
)
def test_commands_run_the_script_as_advised(script):
    for name, limit in (("INSERT_N", " where id > $n"), ("INSERT_7", " limit 7"), ("INSERT", "")):
        script = script.replace(name, INSERT.replace("src", f"src{limit}"))
    files = {"schema.sql": SCHEMA, "a.sh": f"d=$1\n{script}"}
    [refused] = (job for job in repository(files).jobs if job.writes)
    assert "with --commands" in " ".join(str(job.missing) for job in repository(files).jobs)
    [job] = repository(files, commands=True).jobs
    assert (refused.runnable, job.kind, job.period, job.runnable) == (False, "command", "day", True)


@pytest.mark.parametrize(
    ("refused", "advised"),
    [
        (
            "insert overwrite table one select name from src_$d",
            "insert overwrite table one select name from src",
        ),
        (SWAP, f"{SWAP}; drop table old"),
        (
            "insert into one select label from other; truncate table other",
            "insert into one select name from src",
        ),
    ],
)
def test_sql_runs_once_it_is_changed_as_advised(refused, advised):
    def runs(text):
        read = repository({"schema.sql": SCHEMA, "a.sh": f'd=$1\nhive -e "{text}"'})
        return all(job.runnable for job in read.jobs)

    assert (runs(refused), runs(advised)) == (False, True)


@pytest.mark.parametrize("before", ["while c.fetchone():", "requests.post('x');"])
def test_commands_run_a_program_as_advised(before):
    files = {
        "schema.sql": SCHEMA,
        "a.py": PYTHON.replace("BEFORE", before),
        "crontab": "0 3 * * * python a.py $(date -d yesterday +\\%F)\n",
    }
    assert all("with --commands" in str(job.missing) for job in repository(files).jobs)
    [job] = repository(files, commands=True).jobs
    assert (job.kind, job.runnable) == ("command", True)


def test_a_placeholder_for_the_date_is_replaced_as_advised():
    def job(date, **options):
        load = f"insert overwrite table daily partition (dt='{date}') select name from src"
        return repository({"schema.sql": SCHEMA, "a.sh": "hive -f a.sql", "a.sql": load}, **options).jobs[0]

    assert "as a Hive variable" in str(job("{{ ds }}").missing)
    assert "--var: dt='${date}'" in str(job("${dt}").missing)
    assert loads_its_date(job("${dt}", variables={"dt": "${date}"}))


@pytest.mark.parametrize(
    ("script", "advice"),
    [
        (f"{INSERT}\nif then fi (", "bash -n"),
        (INSERT.replace("src", "src where where"), "Rewrite the statement at a.sh:2"),
        ("hive -e \"import table daily partition (dt='$d') from '/x'\"", "Rewrite the statement at a.sh:2"),
    ],
)
def test_code_that_cannot_be_read_says_what_to_do(script, advice):
    assert advice in str(job_of(f"d=$1\n{script}").missing)


def test_sudo_is_taken_out_as_advised():
    export = "sqoop export --connect jdbc:mysql://h/d --table t --export-dir /user/hive/warehouse/daily/dt=$1"

    def job(launcher):
        line = f"0 3 * * * {launcher} bash a.sh $(date -d yesterday +\\%F)\n"
        return repository({"schema.sql": SCHEMA, "a.sh": export, "crontab": line}, commands=True).jobs[0]

    assert "take sudo, su or ssh out" in str(job("sudo -u hive").missing)
    assert job("").runnable
