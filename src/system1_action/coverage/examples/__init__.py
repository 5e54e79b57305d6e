"""Short example calls, made from a rule, a pattern or another call."""
