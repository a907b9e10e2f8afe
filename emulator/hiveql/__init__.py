"""HiveQL queries to DuckDB's SQL. Every value carries its Hive type, and what is not listed is refused."""
