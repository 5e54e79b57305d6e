"""What there is to say of a run. Every output and the exit status follow from it."""
