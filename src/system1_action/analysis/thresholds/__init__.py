"""What recorded answers would have decided at other thresholds."""
