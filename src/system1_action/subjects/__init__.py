"""What is being judged: the built-in router and guard, or a user's middleware."""
