"""From traced statements to jobs.

cutting      a script -> a draft for each table that it loads
statements   the text that a draft sends
refusals     why a draft cannot be run
faults       the findings that stop it
calendar     fixed dates, weeks and months in its text
evidence     whether it is meant to run every day
sharing      tables that several scripts fill between them
choice       names the jobs, and picks each table's active one
"""
