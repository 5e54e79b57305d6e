"""A coding agent judged whole: its permission rules, its mode and its hooks."""
