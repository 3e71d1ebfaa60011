"""Small questions about version numbers."""

from packaging.version import Version

# A first number this large is a year, and promises nothing.
CALENDAR = 1000


def minor_of(python: str) -> str:
    """`3.11` for `3.11.7`."""
    return ".".join(python.split(".")[:2])


def distance(one: str | None, other: str | None) -> int:
    """How safe a move is: 0 major, 1 minor or removed, 2 patch or calendar version, 3 added."""
    if one is None or other is None:
        return 1 if other is None else 3
    first, second = Version(one), Version(other)
    if first.major >= CALENDAR:
        return 2
    is_major = first.major != second.major or (first.major == 0 and first.minor != second.minor)
    return 0 if is_major else 1 if first.minor != second.minor else 2
