"""`apiwitness run`: the per-version table."""
