"""The only way to get a snapshot: stored, from a published site, or newly taken."""

from ..support.standard import PYTHON
from .route import Snapshots
from .standard import import_names

__all__ = ["PYTHON", "Snapshots", "import_names"]
