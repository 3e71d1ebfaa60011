"""What to write instead of a name that is gone, and the edits that write it."""
