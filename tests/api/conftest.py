import pytest
from rest_framework.test import APIClient

from apps.accounts import tokens
from apps.runs import tasks
from tests.accounts.people import person
from tests.runs.conftest import command, new_shop, shop  # noqa: F401


@pytest.fixture
def api(db, monkeypatch):
    """A steward's program. No worker listens, so tests carry out the runs."""
    monkeypatch.setattr(tasks, "wake", lambda runs: None)
    client = APIClient(HTTP_AUTHORIZATION=f"Bearer {tokens.issue(person('steward'), 'tests')}")
    client.default_format = "json"
    return client
