"""A range of one package's releases, for `check` and `run`."""
