"""What changed between two releases' APIs, by named rules."""
