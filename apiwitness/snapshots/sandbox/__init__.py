"""Run a release's code in a restricted process, and call the two witnesses on it."""
