"""`apiwitness clean`: free the cache."""
