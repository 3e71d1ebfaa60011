"""Trace the errors in a log to the releases that caused them, for `explain` and `drift`."""
