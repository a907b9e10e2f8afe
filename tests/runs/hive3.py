"""A server on which an overwrite that yields no rows leaves the old files, as Hive 3.1 on Tez does."""

import contextlib
import re

import pytest
import sqlglot
from sqlglot import exp

from apps.runs.storage.deletion import EMPTY_FILE
from apps.warehouses.embedded import EmbeddedSession
from apps.warehouses.hive.session import HiveSession
from apps.warehouses.session import Denied
from tests.runs.tested import really_test

OVERWRITE = re.compile(r"\binsert\s+overwrite\s+table\b", re.I)
MAKE_EMPTY_FILE = f"create temporary table {EMPTY_FILE}"


@contextlib.contextmanager
def empty_overwrites_do_nothing(loads_refused=False):
    """Every session drops such statements. With `loads_refused`, nothing can empty an external table.

    Enter it before the warehouse's first plan, whose test of the warehouse must meet the fault.
    """

    def lossy(execute):
        def run(session, sql, *args, **kwargs):
            if sql.startswith(MAKE_EMPTY_FILE) and loads_refused:
                raise Denied("Permission denied: user does not have privileges for operation LOAD")
            if sql.startswith(MAKE_EMPTY_FILE) and isinstance(session, EmbeddedSession):
                return _make_empty_file(session, execute)
            if OVERWRITE.search(sql):
                sql = _without_empty_overwrites(sql, lambda query: execute(session, query))
            return execute(session, sql, *args, **kwargs) if sql else []

        return run

    with pytest.MonkeyPatch.context() as patch:
        really_test(patch)
        for kind in (EmbeddedSession, HiveSession):
            patch.setattr(kind, "execute", lossy(kind.execute))
        yield


def _without_empty_overwrites(sql, fetch):
    statement = sqlglot.parse_one(sql, "hive")
    inserts = statement.expressions if isinstance(statement, exp.MultitableInserts) else [statement]
    kept = [each for each in inserts if not each.args.get("overwrite") or fetch(_query_of(each, statement))]
    if len(kept) == len(inserts):
        return sql
    if not kept:
        return ""
    statement.set("expressions", kept)
    return statement.sql("hive")


def _query_of(insert, statement):
    query = insert.expression.copy()
    if isinstance(statement, exp.MultitableInserts):
        query.set("from_", exp.From(this=statement.args["source"].copy()))
    if ctes := statement.args.get("with_"):
        query.set("with_", ctes.copy())
    return query.sql("hive")


def _make_empty_file(session, execute):
    """The embedded warehouse keeps what a query wrote as rows, where Hive makes a file."""
    execute(session, f"{MAKE_EMPTY_FILE} (blank string)")
    folder = session.store.files.local(session.describe(EMPTY_FILE).location)
    folder.mkdir(parents=True)
    (folder / "000000_0").touch()
    return []
