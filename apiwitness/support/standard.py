"""The name under which the standard library is a package."""

PYTHON = "python"
