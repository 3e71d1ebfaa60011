"""Where packages come from, and how an index is asked."""
