"""What the larger pages show, worked out apart from their views."""
