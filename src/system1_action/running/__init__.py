"""The meter, the journal and the runner."""
