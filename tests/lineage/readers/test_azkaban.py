import pytest

from lineage.readers.azkaban import scripts
from tests.lineage.reading import SCHEMA, findings, repository, sample, script

COPY = """t=$1; d=$2
hive -e "insert overwrite table $t partition (dt='$d') select name from src where dt = '$d'"
"""
FLOW = """config:
  home: /opt/etl
  dt: 2020-06-14
nodes:
  - name: first
    config:
      command: sh ${home}/copy.sh daily ${dt}
  - name: rest
    type: flow
    dependsOn: [first]
    config: {table: second}
    nodes:
      - name: a
        config: {command: "sh ${home}/copy.sh ${table} ${dt}"}
      - name: b
        dependsOn: [a]
        config: {command: "sh ${home}/copy.sh daily ${dt}"}
"""


def read(files):
    return repository({"schema.sql": SCHEMA, **files})


def nodes(found):
    return {node.name: (node.depends_on, node.jobs) for node in found.schedule}


def test_a_flow_gives_scripts_their_arguments():
    found = read({"copy.sh": COPY, "f.flow": FLOW})
    assert nodes(found) == {
        "f.flow:first": ([], ["copy:daily"]),
        "f.flow:rest": (["f.flow:first", "f.flow:rest:a", "f.flow:rest:b"], []),
        "f.flow:rest:a": (["f.flow:first"], ["copy:second"]),
        "f.flow:rest:b": (["f.flow:rest:a"], ["copy:daily"]),
    }
    assert [node.line for node in found.schedule] == [5, 8, 13, 15]
    assert [(job.runnable, job.writes[0].mode) for job in found.jobs] == [(True, "partition")] * 2
    assert "unresolved" not in [finding.code for finding in found.findings]


def test_a_script_is_read_again_only_for_new_arguments(monkeypatch):
    given, read_script = [], scripts.read_script
    monkeypatch.setattr(scripts, "read_script", lambda *args: given.append(args[3]) or read_script(*args))
    job = "type=command\ncommand=sh plain.sh ${dt}\ncommand.1=sh ping.sh x"
    plain = script("insert overwrite table one select '$d'")
    read({"copy.sh": COPY, "f.flow": FLOW, "plain.sh": plain, "ping.sh": "curl $1", "p.job": job})
    assert given == [("daily", "${date}"), ("second", "${date}")]


def test_the_scheduled_script_is_the_active_one():
    load = "insert overwrite table daily partition (dt='$d') select {} from src"
    files = {"a.sh": script(load.format("name")), "longer.sh": script(load.format("city"))}
    found = read(files | {"x.job": "type=command\ncommand=bash /opt/longer.sh"})
    assert [job.file for job in found.jobs if job.active] == ["longer.sh"]


def test_job_files_with_properties_and_a_command_that_is_no_script():
    found = read(
        {
            "copy.sh": COPY,
            "one.sql": "insert overwrite table one select a from daily where dt = '${hivevar:d}'",
            "az/all.properties": "target = daily\r\ndb.password=hunter2\r\n",
            "az/sub/load.job": "type=command\ncommand=echo\ncommand.1=sh copy.sh \\\n  ${target} ${dt}",
            "az/end.job": "type=command\ndependencies=load, gone\n"
            "command=beeline -p ${db.password} --hivevar d=${dt} -f one.sql",
        }
    )
    assert nodes(found) == {
        "az/end.job": (["az/sub/load.job"], ["one:one"]),
        "az/sub/load.job": ([], ["copy:daily"]),
    }
    assert {node.flow for node in found.schedule} == {"az/end.job"}
    assert [(each.first, each.last) for each in found.jobs[1].reads] == [(0, 0)]
    assert [(f.file, f.line) for f in found.findings if f.code == "password"] == [("az/all.properties", 2)]
    assert "hunter2" not in repr(found)


def test_a_password_in_a_flow_is_not_kept():
    flow = "config:\n  pwd: hunter2\nnodes:\n- name: a\n  config:\n    command: sh copy.sh daily ${pwd}"
    found = read({"copy.sh": COPY, "f.flow": flow})
    assert ("password", "warning", 2) in findings(found)
    assert "hunter2" not in repr(found)


@pytest.mark.parametrize(
    "flow", ["nodes: [", "[" * 100_000, "nodes: &n [{name: a, nodes: *n}]"], ids=range(3)
)
def test_a_flow_that_cannot_be_read_is_a_finding(flow):
    assert findings(read({"f.flow": flow})) == [("unreadable_file", "info", 1)]


def test_parameters_that_never_end_run_nothing():
    found = read({"copy.sh": COPY, "x.job": "type=command\na=${a}${a}\ncommand=sh copy.sh ${a}"})
    assert nodes(found) == {"x.job": ([], [])}


@pytest.mark.parametrize(
    ("text", "readings"), [(COPY, 9), ('hive -e "$(curl api/$1)"', scripts.MAX_FRUITLESS)]
)
def test_a_script_whose_arguments_tell_nothing_is_left_alone(monkeypatch, text, readings):
    given, read_script = [], scripts.read_script
    monkeypatch.setattr(scripts, "read_script", lambda *args: given.append(args[3]) or read_script(*args))
    read({"copy.sh": text} | {f"{n}.job": f"type=command\ncommand=sh copy.sh t{n}" for n in range(9)})
    assert len(given) == readings


def test_a_script_that_is_not_there_is_reported():
    assert findings(read({"a.job": "type=command\ncommand=sh /opt/gone.sh"})) == [
        ("missing_script", "info", 2)
    ]


def test_a_job_file_may_escape_chinese():
    found = read({"订单.sh": COPY, "a.job": "type=command\ncommand=sh \\u8ba2\\u5355.sh daily ${dt}"})
    assert found.schedule[0].jobs == ["订单:daily"]


@pytest.mark.parametrize(
    "files",
    [
        {"f.flow": "nodes:\n- name: a\n- {name: b, dependsOn: [a, gone]}"},
        {"f.flow": "nodes:\n- name: a\n  dependsOn: gone"},
        {"a.job": "type=noop\ndependencies=", "b.job": "type=noop\n\ndependencies=a, gone,"},
    ],
)
def test_a_dependency_on_no_node_is_reported(files):
    found = read(files)
    assert findings(found) == [("missing_dependency", "warning", 3)]
    assert "gone" in str(found.findings[0].message)


def test_two_dates_stay_two():
    [job] = sample("azkaban-two-dates").jobs
    assert job.runnable
    assert "a.dt='${date}' and b.dt='${date-1d}'" in job.statements[0].sql


def joda(steps, spelling="yyyy-MM-dd"):
    return f'$(new("org.joda.time.DateTime"){steps}.toString("{spelling}"))'


START = "${azkaban.flow.start.year}-${azkaban.flow.start.month}-${azkaban.flow.start.day}"
YESTERDAY = joda(".minusDays(1)")


@pytest.mark.parametrize(
    "command", ["hive --hivevar a=${{{}}} --hivevar b=${{{}}} -f q.sql", "sh two.sh ${{{}}} ${{{}}}"]
)
@pytest.mark.parametrize(
    ("given", "values"),
    [
        ({"dt": YESTERDAY, "pre_dt": joda(".minusDays(2)")}, "'${date}', '${date-1d}'"),
        ({"pre_dt": YESTERDAY, "dt": joda(".minusWeeks(1).minusDays(1)")}, "'${date}', '${date-7d}'"),
        ({"x": YESTERDAY, "date": joda("", "yyyyMMdd")}, "'${date}', '${date+1d:%Y%m%d}'"),
        ({"dt": START, "day": "7"}, "'${date}', '7'"),
        ({"dt": "2020-06-14", "pt": "2020-06-14"}, "'${date}', '${date}'"),
        ({"dt": "2020-06-14", "pre_dt": "2020-06-13"}, "'${date}', '${unknown:pre_dt}'"),
        ({"dt": None, "pre_dt": None}, "'${date}', '${unknown:pre_dt}'"),
        ({"dt": None, "cur_date": None}, "'${unknown:dt}', '${unknown:cur_date}'"),
        ({"dt": YESTERDAY, "pre_dt": joda(".minusHours(30)")}, "'${date}', '${unknown:pre_dt}'"),
    ],
)
def test_the_value_decides_which_day_a_parameter_is(command, given, values):
    lines = [f"{name}={value}" for name, value in given.items() if value]
    files = {
        "a.job": "\n".join(["type=command", *lines, "command=" + command.format(*given)]),
        "q.sql": "insert overwrite table two select '${a}', '${b}' from src",
        "two.sh": "dt=$1\nhive --hivevar a=$dt --hivevar b=${2:-x} -f q.sql",
    }
    [job] = (job for job in read(files).jobs if job.active)
    assert values in job.statements[0].sql
    assert job.runnable == ("unknown" not in values)


@pytest.mark.parametrize(
    ("value", "sent"), [(joda(".minusDays(2)"), "${date-1d}"), ("$(other())", "${unknown:dt}")]
)
def test_a_scripts_only_date_is_not_taken_for_granted(value, sent):
    load = script("insert overwrite table daily partition (dt='$d') select name from src")
    files = {"a.sh": load, "a.job": f"type=command\ndt={value}\ncommand=sh a.sh ${{dt}}"}
    [job] = (job for job in read(files).jobs if job.active)
    assert f"dt='{sent}'" in job.statements[0].sql


def test_the_day_before_is_not_the_date_in_another_node_of_the_flow():
    nodes = [f"- {{name: {n}, config: {{command: 'sh copy.sh {n} ${{{n}}}'}}}}" for n in ("dt", "pre_dt")]
    jobs = read({"copy.sh": COPY, "f.flow": "\n".join(["nodes:", *nodes])}).jobs
    assert {job.name: job.runnable for job in jobs} == {"copy:dt": True, "copy:pre_dt": False}
