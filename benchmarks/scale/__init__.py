"""A large warehouse, and how the console bears it. Run it as `python -m benchmarks.scale`."""
