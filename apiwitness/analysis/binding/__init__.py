"""Try uses on a release's snapshot."""
