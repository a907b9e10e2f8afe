"""Reads small repositories that are written inside a test."""

from pathlib import Path

from lineage.files import Files
from lineage.repository import read_files

SCHEMA = """
create table src (id int, name string, city string, fee int) partitioned by (dt string);
create table other (id int, label string, tags array<string>);
create table one (a string);
create table two (a string, b string);
create table daily (a string) partitioned by (dt string);
"""


def repository(files, **options):
    return read_files(Files.of(files), **options)


def sql(text, **options):
    return repository({"schema.sql": SCHEMA, "load.sql": text}, **options)


def script(*sessions):
    """A shell script with one `hive -e` for each text, in which `$d` is the date."""
    return "d=$1\n" + "".join(f'hive -e "{session}"\n' for session in sessions)


def shell(*sessions):
    return repository({"schema.sql": SCHEMA, "load.sh": script(*sessions)})


def edges(read, kind="direct"):
    def end(table, column):
        return f"{table}.{column}".removeprefix("default.").rstrip(".")

    return {
        f"{end(e.target_table, e.target_column)} < {end(e.source_table, e.source_column)}"
        for e in read.edges
        if e.kind == kind
    }


def findings(read):
    return [(finding.code, finding.severity, finding.line) for finding in read.findings]


def sample(name):
    """One of the repositories in `inputs/`."""
    return read_files(Files.at(Path(__file__).with_name("inputs") / name))
