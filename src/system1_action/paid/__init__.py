"""A run from settings to report, shared by the command line and the action."""
