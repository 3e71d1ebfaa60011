"""The answer of `clean`."""

from pydantic import Field

from reconcile.symbols import Frozen


class Area(Frozen):
    """One folder of the cache."""

    name: str
    holds: str
    files: int
    bytes: int
    freed: int


class Cleaned(Frozen):
    """What the cache held, and what was freed."""

    cache: str
    limit: int
    areas: tuple[Area, ...]
    busy: bool
    """A run is going, so what it may need was left."""
    dry_run: bool = Field(default=False, exclude=True)
