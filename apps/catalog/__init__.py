"""Layers, tables and columns, what stewards say about them, and who is granted their data."""
