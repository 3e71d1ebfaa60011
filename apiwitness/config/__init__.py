"""apiwitness.toml, and what a project declares for itself."""
