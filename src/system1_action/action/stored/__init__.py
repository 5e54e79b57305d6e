"""Documents that earlier runs left in artifacts, the ledger or the repository."""
