"""Turns a repository's traced statements into jobs.

drafts          splits a script into a draft job for each table that it loads
statements      which of the script's statements a job needs
steps           the type of each step, and the kind of its SQL
modes           how a job writes each table
runnability     why a job cannot be run
frequency       whether a job is meant to run every day
nodes           which jobs each node of a scheduler's flow runs
shared_tables   tables that several scripts load between them
active_jobs     names the jobs, and picks each table's active job
"""
