"""Build the indexes that look-ups read. It runs as a child process, so that they stay light."""
