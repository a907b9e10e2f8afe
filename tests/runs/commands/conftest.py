import contextlib

import pytest

from apps.warehouses.connections import connect
from tests.runs.commands.night import ZONE, Night


@pytest.fixture(autouse=True)
def _far_from_midnight(settings, monkeypatch):
    settings.TIME_ZONE = ZONE
    monkeypatch.setenv("TIERLINE_TIME_ZONE", ZONE)  # for workers


@pytest.fixture
def new_night(db, tmp_path, settings, monkeypatch, command):
    with contextlib.ExitStack() as stack:

        def make(**options):
            night = Night(tmp_path, command, **options)
            settings.COMMAND_ROOTS = [night.root]
            for name, value in night.variables.items():
                monkeypatch.setenv(name, value)
            stack.enter_context(connect(night.warehouse))
            night.imported("--commands")
            return night

        yield make


@pytest.fixture
def night(new_night):
    return new_night()
