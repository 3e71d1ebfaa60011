"""Which releases of a Python package work for you, and what changed in each."""
