"""What a run can show, before it starts and while it is under way."""
