"""The only way to get a snapshot: stored, from a published site, or newly taken."""
