"""What a report says of an environment that was read."""

from reconcile.symbols import Frozen

from ...support.words import code, count
from .models import Listing


class Side(Frozen):
    """An environment that a command was given, as it was read."""

    label: str
    kind: str
    python: str | None
    packages: int
    unusable: tuple[str, ...]
    notes: tuple[str, ...]

    @classmethod
    def of(cls, listing: Listing) -> "Side":
        """The summary of a listing."""
        return cls(
            label=listing.label,
            kind=listing.kind,
            python=listing.python,
            packages=len(listing.pins),
            unusable=tuple(listing.unusable),
            notes=tuple(listing.notes),
        )


def about(side: Side) -> str:
    """The environment in one line."""
    python = f" on Python {side.python}" if side.python else ""
    return f"{code(side.label)}, {side.kind}: {count(side.packages, 'package')}{python}."


def side_notes(name: str, side: Side) -> list[str]:
    """What was noticed in reading it, and what was left out."""
    prefix = f"{name}: " if name else ""
    return [
        prefix + note for note in (*side.notes, *(f"Left out: {line}." for line in side.unusable))
    ]


def truly_requested(listing: Listing) -> set[str]:
    """The packages asked for by name. A lock or a freeze asks for all, which says nothing."""
    return (
        listing.requested
        if len(listing.requested) < len(listing.pins) or len(listing.pins) == 1
        else set()
    )
