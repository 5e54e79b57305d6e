"""The three documents, their fingerprints and the freeze."""
