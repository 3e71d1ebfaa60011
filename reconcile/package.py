"""What a snapshot records about a release as a whole."""

from .symbols import Frozen

FORMAT = 3


class Package(Frozen):
    """The part of the API that is not a symbol."""

    format: int = 1
    """Format 1 says nothing of what loads, alters, fills, calls or only raises. Formats 1 and 2
    lack notices, delegations, keyword moves and `same_as`."""
    name: str
    version: str
    python: str
    """The minor version that ran it."""
    roots: tuple[str, ...] = ()
    """The names that it is imported by."""
    requires_python: str | None = None
    requires: tuple[str, ...] = ()
    extras: tuple[str, ...] = ()
    readme: str = ""
    assigned_names: tuple[str, ...] = ()
    """Attributes that its code sets on objects other than `self`, of classes that are not known."""
    foreign_bases: dict[str, tuple[str, ...]] = {}
    """Other distributions' classes that its own inherit from, with the names that they pass on."""
