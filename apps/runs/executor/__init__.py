"""Carries out one run. The entry point is `worker.look_at`.

worker            skips, holds or starts a run, and handles how its attempt ends
holds             the checks that keep a run from starting
queue, slots      a run's changes of state, and the limit on runs at once
leases, sessions  a running attempt's heartbeat, log and warehouse sessions
actions           what each kind of run does: load, restore, checkpoint, check or external load
loads             a job for one date: back up, empty, run the steps, record
step_runners      a runner for each type of step
file_loads, empty_overwrites, embedded_tables   special cases of a load
external_loads    records a load that another scheduler did
rollbacks, orphaned_queries   clean up after an attempt that did not succeed
"""
