"""The one way to a provider: budget, pacing and transport."""
