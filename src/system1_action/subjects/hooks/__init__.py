"""A coding agent's command hooks as the subject: one process for each hook and call."""
