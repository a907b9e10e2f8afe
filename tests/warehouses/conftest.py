import pytest

from apps.warehouses.connections import connect
from apps.warehouses.embedded import put_file
from apps.warehouses.models import Warehouse


@pytest.fixture(params=["embedded", pytest.param("hive", marks=pytest.mark.services)])
def warehouse(request):
    url = request.getfixturevalue("hive_url") if request.param == "hive" else "embedded://"
    return Warehouse(name=request.param, url=url)


@pytest.fixture
def session(warehouse, database_name):
    """A session in a database of its own."""
    with connect(warehouse) as session:
        session.execute(f"create database {database_name}")
        session.execute(f"use {database_name}")
        yield session
        session.execute(f"drop database {database_name} cascade")


@pytest.fixture
def deliver(warehouse, tmp_path):
    """Puts a file where the warehouse can see it. The test Hive's file system is the local one."""

    def deliver(name, content):
        path = tmp_path / name
        if warehouse.embedded:
            put_file(warehouse, str(path), content)
        else:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
        return path.parent

    return deliver


@pytest.fixture
def embedded():
    with connect(Warehouse(name="trial", url="embedded://")) as session:
        yield session
