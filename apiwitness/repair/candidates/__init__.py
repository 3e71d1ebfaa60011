"""Edits that may mend a break and are not certain. Only `proving` can get one written."""
