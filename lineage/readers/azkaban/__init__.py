"""Reads an Azkaban project, which tells which scripts run every day, and with what arguments.

flows      the files -> nodes, with their settings and what they wait for
parameters which day, or other value, each `${name}` is
commands   a node's settings -> its command lines
schedule   the command lines -> the scripts' calls, and so the jobs
"""

from lineage.readers.azkaban.schedule import Schedule

__all__ = ["Schedule"]
