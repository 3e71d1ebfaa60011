"""Which release of which package caused a traceback."""
