"""Keeps a loaded subject from carrying out a call, and notices when it tries."""
