"""Reads the warehouses' tables into the catalog, and finds where the two disagree."""
