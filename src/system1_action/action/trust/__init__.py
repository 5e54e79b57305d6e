"""What a fork or a pull request may start, supply and change."""
