"""The judge's rules for a name that is missing, which only a look-up that misses imports.

They are loaded from their files, since the caller may have a `reconcile.py` of its own.
"""

from __future__ import annotations

import os
from importlib.machinery import SourceFileLoader
from types import ModuleType

__all__ = ["paths", "suggestions"]


def _load(name: str) -> ModuleType:
    packages = os.path.dirname(os.path.dirname(os.path.dirname(__file__)))
    module = ModuleType(name)
    SourceFileLoader(name, os.path.join(packages, "reconcile", f"{name}.py")).exec_module(module)
    return module


TYPE_CHECKING = False
if TYPE_CHECKING:
    from reconcile import paths, suggestions
else:
    paths, suggestions = _load("paths"), _load("suggestions")
