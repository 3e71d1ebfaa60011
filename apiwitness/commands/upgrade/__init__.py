"""`apiwitness upgrade`: what breaks if all dependencies, and Python, move at once."""
