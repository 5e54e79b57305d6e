"""The figures of one run, and the floors on them."""
