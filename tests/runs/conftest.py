import contextlib
import io

import pytest
from django.core.management import CommandError, call_command

from apps.runs.executor import sessions
from apps.warehouses.connections import connect
from tests.runs.shop import Shop


@pytest.fixture
def new_shop(db):
    """Makes a shop and keeps its warehouse open, or each session would open the file again."""
    with contextlib.ExitStack() as stack:

        def make(**options):
            shop = Shop(**options)
            stack.enter_context(connect(shop.warehouse))
            return shop

        yield make


@pytest.fixture
def shop(new_shop):
    return new_shop()


@pytest.fixture
def command():
    """Runs a command, and gives its exit status and output."""

    def run(*words):
        output = io.StringIO()
        try:
            call_command(*map(str, words), stdout=output)
        except CommandError as error:
            return error.returncode, f"{output.getvalue()}{error}"
        return 0, output.getvalue()

    return run


@pytest.fixture
def after_statement(monkeypatch):
    """Calls a function once, just after the next statement that passes the test."""
    execute, hooks = sessions.AttemptSession.execute, []

    def hooked(self, sql, watch=None):
        rows = execute(self, sql, watch)
        if hooks and hooks[0][0](sql):
            hooks.pop()[1]()
        return rows

    def add(test, then):
        hooks[:] = [(test, then)]

    monkeypatch.setattr(sessions.AttemptSession, "execute", hooked)
    return add
