import contextlib
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from django.db import connection, transaction

from apps.accounts.models import User
from tests.processes import environment, manage
from tests.services import until


def described(home):
    """Each table's columns, foreign keys, indexes and number of rows."""
    with contextlib.closing(sqlite3.connect(home / "tierline.sqlite3")) as database:

        def ask(sql, *values):
            return sorted(database.execute(sql, values))

        return {
            table: (
                ask('select name, type, "notnull", pk from pragma_table_info(?)', table),
                ask('select "from", "table", "to" from pragma_foreign_key_list(?)', table),
                ask(
                    'select "unique", partial, (select group_concat(name) from pragma_index_info(list.name)) '
                    "from pragma_index_list(?) list",
                    table,
                ),
                ask(f"select count(*) from {table}"),
            )
            for (table,) in ask(
                "select name from sqlite_master where type = 'table' and name not like 'sqlite%'"
            )
        }


@pytest.mark.slow
def test_a_new_database_is_what_the_migrations_would_make(tmp_path):
    """So a migration cannot be the only source of a row or an index."""
    manage(environment(tmp_path / "new"), "shell", "--command", "pass")
    manage(environment(tmp_path / "migrated"), "migrate")
    assert described(tmp_path / "new") == described(tmp_path / "migrated")


@pytest.mark.skipif(connection.vendor != "sqlite", reason="PostgreSQL has queues of its own")
def test_sqlites_writers_get_the_lock_in_the_order_in_which_they_came(transactional_db):
    def write(name, block):
        with contextlib.closing(connection), block():
            User.objects.create(username=name)

    def wait_until_in_line(count):
        folder = f":{Path(connection.settings_dict['NAME']).parent.stat().st_ino} "
        until(lambda: Path("/proc/locks").read_text().count(folder) >= count)

    names = list("abcd")
    with ThreadPoolExecutor(len(names)) as pool, transaction.atomic():
        for place, name in enumerate(names, 1):
            pool.submit(write, name, transaction.atomic if place % 2 else contextlib.nullcontext)
            wait_until_in_line(place)
    assert list(User.objects.order_by("pk").values_list("username", flat=True)) == names
