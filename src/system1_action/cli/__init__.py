"""The commands. Each parses its flags, calls a lower package and prints the result."""
