"""The judge's rules for a name that is missing, which only a look-up that misses imports.

They are loaded from their files, since the caller may have a `reconcile.py` of its own.
"""

from __future__ import annotations

import os
from types import ModuleType

__all__ = ["paths", "suggestions"]

TYPE_CHECKING = False
if TYPE_CHECKING:
    from reconcile import paths, suggestions
else:

    def __getattr__(name: str) -> ModuleType:
        """Each is loaded when it is first needed, since most look-ups need only the light one."""
        if name not in __all__:
            raise AttributeError(name)
        packages = os.path.dirname(os.path.dirname(os.path.dirname(__file__)))
        module = ModuleType(name)
        type(__loader__)(name, os.path.join(packages, "reconcile", f"{name}.py")).exec_module(
            module
        )
        return globals().setdefault(name, module)
