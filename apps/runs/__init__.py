"""Loading and repairing the warehouse. From an ask to its data:

planner/    what must run, and in which order; a pure function
proposals/  what the planner is told, and its answer made ready to confirm; changes no rows
plans       stores a confirmed plan as runs, and cancels it
executor/   carries out one run, for Celery (`tasks`) or for a command (`driving`)

`schedules/` asks by the clock, `reports` takes another scheduler's word, and `day/` shows a date's runs.
`restored` notices a database that is older than the warehouse.
"""
