"""Drawing traffic for people to label, and taking their labels back."""
