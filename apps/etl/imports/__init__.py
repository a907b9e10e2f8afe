"""An import: ETL code is parsed, its changes are previewed, and then it is stored."""
