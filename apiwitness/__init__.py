"""Which releases of a Python package work for you, and what changed in each.

`Project` has a method for each command, and `apiwitness.models` has the types that they return.
"""

from typing import TYPE_CHECKING

from .support import shadowing

if TYPE_CHECKING:
    from .project import Project

__all__ = ["Project"]

shadowing.keep_apart(__path__[0])

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        """`Project` loads on first use, since a look-up has no time for what it imports."""
        if name != "Project":
            raise AttributeError(f"module 'apiwitness' has no attribute {name!r}")
        from .project import Project

        return Project
