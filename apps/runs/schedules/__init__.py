"""What happens by the clock: scheduled runs and SLAs."""
