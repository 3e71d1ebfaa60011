"""Read what an environment holds, from whatever the user has of it."""
