"""Compare what the project was recorded to do in two environments."""
