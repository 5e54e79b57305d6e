"""What can be set, and where it may come from."""
