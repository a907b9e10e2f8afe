"""Reads an ETL repository into tables, jobs, edges and findings. Plain Python.

`repository.read_files` goes through these packages in order, and `model` is what it returns:

files        a folder or a zip -> text
readers      scripts, schedulers and SQL files -> SQL calls, commands and nodes
sql          a call -> statements, and a query -> the sources of its outputs
graph        statements -> tables and edges
jobs         statements -> jobs; `windows` finds which dates they read
commands     Sqoop, DataX and other commands -> imports, exports and more edges
findings     all of that -> bugs

These work on the result:

changes      what differs between two versions of a repository
dimensional  a table's layer, and whether it is a fact or a dimension
sensitivity  which columns hold personal data
cli          the `lineage` command, and its output formats

`periods` (a job's date and its partitions) and `messages` are used throughout. The slow steps go through
`cache`, which runs them on every core and keeps their results.
"""
