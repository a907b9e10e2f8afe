"""Which dates of each table a statement reads. A bound that is not understood is no bound."""

from collections.abc import Iterable, Mapping

from sqlglot import exp

from lineage.model import Read, Table
from lineage.windows.scans import ScanFinder


def reads(tree: exp.Expr, database: str, tables: Mapping[str, Table]) -> list[Read]:
    """One read for each table. A view gives way to the tables behind it."""
    scans = ScanFinder(database, tables).relation(tree, {}).scans
    return merge(Read(scan.table, *scan.window) for scan in scans)


def merge(some: Iterable[Read]) -> list[Read]:
    """One read for each table, with a window that covers all of them."""
    found: dict[str, Read] = {}
    for read in some:
        other = found.get(read.table, read)
        found[read.table] = Read(
            read.table,
            None if read.first is None or other.first is None else min(read.first, other.first),
            None if read.last is None or other.last is None else max(read.last, other.last),
            read.before_write or other.before_write,
        )
    return list(found.values())
