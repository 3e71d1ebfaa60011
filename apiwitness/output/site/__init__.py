"""The static site that `publish` writes."""
