"""Text for people, and the one place that escapes it."""
