"""Reading with tables that are known from elsewhere, and with a progress bar."""

from lineage.files import Files
from lineage.model import Column, Table
from lineage.repository import read_files

KNOWN = {
    name: Table(name, columns=[Column(column) for column in columns])
    for name, columns in {"shop.src": "ab", "shop.dst": "xy", "shop.unused": "z"}.items()
}
LOAD = "insert overwrite table dst select * from src;"


def columns(repository):
    return {(e.source_table, e.source_column, e.target_table, e.target_column) for e in repository.edges}


def test_known_tables_resolve_pasted_sql():
    repository = read_files(Files.of({"a.sql": LOAD}), known=KNOWN)
    assert columns(repository) == {("shop.src", "a", "shop.dst", "x"), ("shop.src", "b", "shop.dst", "y")}
    assert list(repository.tables) == ["shop.dst", "shop.src"]


def test_the_repositorys_own_ddl_outweighs_a_known_table():
    files = Files.of({"a.sql": f"use shop; create table dst (p int, q int); {LOAD}"})
    assert {edge.target_column for edge in read_files(files, known=KNOWN).edges} == {"p", "q"}


def test_progress_only_grows_and_ends_complete():
    steps = []
    files = Files.of({"a.sql": LOAD, "b.sh": f'hive -e "{LOAD}"'})
    read_files(files, progress=lambda done, total: steps.append(done / total))
    assert steps == sorted(steps)
    assert len(set(steps)) > 3
    assert steps[-1] == 1
