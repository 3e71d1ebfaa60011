"""uv, interpreters and virtual environments."""
