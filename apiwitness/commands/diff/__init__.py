"""What changed between two releases, wheels, project folders or snapshots."""
