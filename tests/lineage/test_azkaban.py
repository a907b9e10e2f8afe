import pytest

from lineage.azkaban import schedule
from tests.lineage.reading import SCHEMA, findings, repository, script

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
    given, read_script = [], schedule.read_script
    monkeypatch.setattr(schedule, "read_script", lambda *args: given.append(args[3]) or read_script(*args))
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
    ("text", "readings"), [(COPY, 9), ('hive -e "$(curl api/$1)"', schedule.MAX_FRUITLESS)]
)
def test_a_script_whose_arguments_tell_nothing_is_left_alone(monkeypatch, text, readings):
    given, read_script = [], schedule.read_script
    monkeypatch.setattr(schedule, "read_script", lambda *args: given.append(args[3]) or read_script(*args))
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
