"""How a project runs its tests, and what they need installed. Nothing here runs its files."""
