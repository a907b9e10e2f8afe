from lineage.model import Node
from lineage.readers import registry
from lineage.readers.interface import NodeCalls, ReaderOutput, Script
from lineage.sql.source import Call, Source
from tests.lineage.reading import SCHEMA, edges, repository


def read_tasks(given):
    """A scheduler whose files each hold one statement."""
    found = ReaderOutput()
    for path in given.files:
        if path.endswith(".task"):
            call = Call(Source.at(given.files.read(path), path), path, file=path, line=1)
            found.scripts[path] = Script([call])
            found.nodes.append(NodeCalls(Node(path, "night", path, 1), [call]))
    return found


def test_a_new_reader_needs_only_a_line_in_the_list(monkeypatch):
    monkeypatch.setattr(registry, "READERS", [read_tasks, *registry.READERS])
    read = repository({"schema.sql": SCHEMA, "load.task": "insert overwrite table one select name from src"})
    assert edges(read) == {"one.a < src.name"}
    assert [(job.name, job.active) for job in read.jobs] == [("load:one", True)]
    assert [(node.name, node.jobs) for node in read.schedule] == [("load.task", ["load:one"])]
