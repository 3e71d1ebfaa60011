"""Set a project up for nightly runs."""
