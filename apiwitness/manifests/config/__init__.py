"""apiwitness.toml, and the settings that it makes with the command line."""
