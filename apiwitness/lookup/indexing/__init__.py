"""The heavy side of the look-ups, which takes snapshots and builds the indexes that they read."""
