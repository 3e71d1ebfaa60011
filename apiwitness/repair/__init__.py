"""What to write instead of a name or keyword that is gone, and the evidence for it."""
