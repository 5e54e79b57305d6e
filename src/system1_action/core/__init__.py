"""What every other package speaks of: tasks, records, errors, digests and safe text."""
