"""The patterns and strings in the files of a guard, read without running them."""
