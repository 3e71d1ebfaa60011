"""The only way to get a snapshot."""
