"""Try the edits that are not certain, and keep those that give the old side's recording."""
