"""Install each release in an environment of its own, and take a snapshot of it there."""
