"""Jobs that take snapshots, and where they run: in nox here, or on a cluster."""
