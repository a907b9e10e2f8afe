"""Checking rules against the warehouse. Start at `table_checks`."""
