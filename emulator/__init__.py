"""A Hive emulator on DuckDB, for the demo and for trials. It gives Hive's answer or refuses. Plain Python.

connection                     the way in: runs a statement, and cancels it
statements                     passes each kind of statement to the modules below
ddl, writes, partitions        CREATE, ALTER and DROP; INSERT, LOAD DATA and TRUNCATE; partitions
hiveql, results                a query -> DuckDB's SQL -> rows as PyHive gives them
store, metastore, engine       a session's state and transactions; table definitions; the DuckDB file
files, text_files              the folder that stands in for HDFS, and Hive's text format
"""
