"""A move from one whole environment to another, for `upgrade` and `drift`."""
