"""Rules as people write them: edits, YAML files, the tables and SQL that they name, and trials."""
