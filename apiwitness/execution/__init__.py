"""Running the project: its command, test results and tracebacks."""
