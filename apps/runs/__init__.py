"""Loading and repairing the warehouse. A plan request goes through these, in order:

proposals/  reads the warehouse's state, calls the planner, and makes a preview
planner/    decides what must run, and in which order; a pure function
plans/      stores a confirmed plan as runs, and cancels or discards it
executor/   carries out one run, using `storage/` to copy and empty tables
versions/   records what is loaded, with checkpoints and backups

`schedules/` starts plans by the clock and watches SLAs. `external/` has other schedulers' loads and external
inputs, `capabilities/` the warehouse test, and `presentation/` what the larger pages show.
"""
