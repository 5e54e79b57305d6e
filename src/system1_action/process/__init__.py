"""What both front doors need of their process: a progress display, and signals."""
