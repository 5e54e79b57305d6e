"""The container action: inputs and events in, a run, and what is published."""
