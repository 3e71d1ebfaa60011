"""Which releases of which packages broke a command, and the pins that fix it."""
