"""Run a release's code where it can do no harm."""
