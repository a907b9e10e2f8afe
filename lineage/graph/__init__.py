"""From statements to tables and edges.

databases           gives every name its database
scratch, contents   the scratch tables that each statement sees, and what they then hold
schema              the tables that are declared
edges               traces each statement
undeclared          the columns of tables with no DDL
unbound             the variables without which a file cannot be traced
"""
