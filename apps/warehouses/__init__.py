"""Connections to warehouses and source databases. `session` is the interface, and `connections` opens one."""
