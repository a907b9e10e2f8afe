"""Trino, which answers people's queries and runs no job."""
