"""What the page of a business date shows."""
