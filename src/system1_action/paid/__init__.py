"""The wrapper that pays for a run: budget, meter, journal, ledger, freeze and resuming."""
