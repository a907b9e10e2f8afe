"""The stored ETL code: its imports, its jobs, and the lineage graph between its tables."""
