"""Verified look-ups from stored snapshots, with no network and no language model.

Only the standard library is imported, so this is light enough for an agent's own process.
"""

from .lookups import Lookup

__all__ = ["Lookup"]
