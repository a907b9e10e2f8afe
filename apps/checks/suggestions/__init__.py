"""Suggested rules. Start at `offers`."""
