"""Cases: load, import, export, check and retire."""
