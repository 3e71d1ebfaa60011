"""Verified look-ups from stored snapshots, with no language model.

An answer is read from small indexes in the cache, since importing pydantic to read a snapshot takes
longer than a look-up may. `indexing/` builds them, and is imported only when one is missing.
"""

from .lookups import Lookup

__all__ = ["Lookup"]
