"""Find problems by running the project on each side."""
