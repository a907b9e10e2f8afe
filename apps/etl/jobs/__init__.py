"""Stored jobs: which one is active, their versions, and the jobs that people write in the browser."""
