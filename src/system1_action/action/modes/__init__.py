"""What the action does for each value of the input `mode`."""
