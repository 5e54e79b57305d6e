"""How a project is read once, written out as often as needed, and mended after use."""
