"""The pieces of SQL that people write in a rule: conditions, aggregates and value ranges."""
