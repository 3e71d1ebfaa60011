"""The per-version table, and all that stands behind it."""
