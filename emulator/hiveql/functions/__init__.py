"""The functions that are allowed. Importing a module enters its own in the registry."""

from emulator.hiveql.functions import containers, dates, json, numbers, patterns, strings

__all__ = ["containers", "dates", "json", "numbers", "patterns", "strings"]
