"""Find the files to check, and parse them as they come."""
