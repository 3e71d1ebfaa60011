"""Where releases come from: package indexes, or the installed Pythons for the standard library."""

from ...support.standard import PYTHON
from .packages import ReleaseSource, stored_offline
from .standard import StandardLibrary

__all__ = ["ReleaseSource", "source_of", "stored_offline"]

_PACKAGES = ReleaseSource()
_OTHERS = {PYTHON: StandardLibrary()}


def source_of(name: str) -> ReleaseSource:
    """The source of a package's releases."""
    return _OTHERS.get(name, _PACKAGES)
