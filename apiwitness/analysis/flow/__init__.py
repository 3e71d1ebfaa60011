"""Follow values through users' code, without running it, to their uses of libraries."""
