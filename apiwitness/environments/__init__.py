"""uv, interpreters, virtual environments, and the user's project installed in one."""
