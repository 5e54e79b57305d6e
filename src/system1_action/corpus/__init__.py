"""Cases: load, check and import."""
