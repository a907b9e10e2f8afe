"""Source databases: the MySQL and PostgreSQL servers that tables are imported from, or exported to.

address    their addresses
drivers    read-only sessions with a time-out
queries    counts and sums of their tables, for rules
"""
