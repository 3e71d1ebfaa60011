"""Files, folders, child processes and threads."""
