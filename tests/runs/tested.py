"""A ready-made result of the warehouse test, so that each test's first plan need not run it."""

import pytest

from apps.runs.capabilities import results
from apps.runs.capabilities.operations import Operation, OperationOutcome
from apps.runs.capabilities.trials import try_all
from apps.runs.storage import TableKind


def known_outcomes(warehouse, *_rest):
    """What `try_all` finds on the embedded warehouse, Hive 2.3 and Spark, as far as runs ask."""
    return [
        OperationOutcome(Operation.EMPTY_OVERWRITE, kind, client)
        for kind in (TableKind.MANAGED, TableKind.EXTERNAL)
        for client in warehouse.urls
    ]


@pytest.fixture(autouse=True)
def known_warehouses(monkeypatch):
    monkeypatch.setattr(results, "try_all", known_outcomes)


def really_test(patch):
    patch.setattr(results, "try_all", try_all)
