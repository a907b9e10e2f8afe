"""HiveQL: from text to statements, tables and column lineage.

Text         source, names, literals, unknowns, variables, split, other_databases
Statements   session, actions, ddl, parse, rewrites
Columns      columns, scope, relation, outputs, formulas, paths, excerpts
Queries      usage and trino find every column that a user's query touches
"""
