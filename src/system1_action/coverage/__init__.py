"""Which rules are tested, and made-up calls for those that are not. No call is ever run."""
