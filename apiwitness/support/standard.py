"""The name under which the standard library is a package.

It imports nothing, since a look-up must start at once.
"""

PYTHON = "python"
