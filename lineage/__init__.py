"""Reads an ETL repository into tables, jobs, edges and findings. Plain Python.

`repository.read_files` takes these steps, and `model` is what it gives:

files, archive            a folder or a zip -> text
shell, azkaban, calls     scripts and flows -> the SQL that each client session is sent
sql                       a session -> statements, and a query -> the sources of its outputs
tracing, date_keys        statements -> tables and edges
jobs, modes, windows      statements -> jobs, with how they write and which dates they read
systems                   Sqoop, DataX and other commands -> more edges, and outside steps
findings                  the whole -> bugs

The rest works on the result: `formats`, `changes`, `graph`, `limits`, `partitions`, `layers`,
`shapes`, `keys` and `sensitivity`.
"""
