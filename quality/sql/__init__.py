"""The SQL that Tierline writes to check rules."""
