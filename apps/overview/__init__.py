"""The pages that show many apps' data: home, the table search, and a table's, job's or incident's page."""
