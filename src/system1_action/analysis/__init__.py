"""Pure functions from records to figures, comparisons and findings."""
