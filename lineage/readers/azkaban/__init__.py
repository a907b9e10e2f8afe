"""Reads an Azkaban project, which tells which scripts run every day, and with what arguments.

flows        the nodes in the project's files, with their settings and dependencies
parameters   a node's command lines, with the value of each `${name}` filled in
scripts      the calls that those command lines make
"""

from lineage.readers.azkaban.scripts import read

__all__ = ["read"]
