"""The gate: a change's guard against its base's, with no request."""
