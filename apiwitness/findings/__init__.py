"""The engine: the problems of a project, what was not checked, the verdicts and the pins."""
