"""Making a corpus from files that were not written as one."""
