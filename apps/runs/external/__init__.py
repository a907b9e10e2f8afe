"""What happens outside Tierline: other schedulers' loads, external inputs, and scripts' commands."""
