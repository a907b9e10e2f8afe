"""What is known of each table for each date, and the copies that let a table go back to an earlier state."""
