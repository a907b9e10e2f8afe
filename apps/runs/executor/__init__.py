"""Carrying out one run. `worker.look_at` is the way in."""
