"""The decision APIs on the wire."""
