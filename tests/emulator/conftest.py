from tests.warehouses.conftest import deliver, embedded, session, warehouse  # noqa: F401
