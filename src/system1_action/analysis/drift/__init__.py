"""Whether a provider still answers as it did."""
