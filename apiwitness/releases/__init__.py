"""Package indexes, and which releases to try."""
