"""The lineage graph: from statements to tables and edges.

databases    gives every table name its database
scratch      the scratch tables that each statement sees, and what they hold at that point
schema       the declared tables, and their date keys
edges        traces each statement's columns
undeclared   the columns of tables with no DDL
traversal    what is upstream or downstream in the finished graph
"""
