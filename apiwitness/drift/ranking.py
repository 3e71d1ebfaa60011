"""Put the packages that differ in the order of how likely each is to be the cause."""

import typing
from collections.abc import Collection

from packaging.version import Version

from ..listings.models import Listing
from .models import Difference, Relevance

# `pip freeze` hides these, so their absence from one side means nothing.
INSTALLERS = frozenset({"pip", "setuptools", "wheel", "uv"})
RELEVANCES: tuple[Relevance, ...] = typing.get_args(Relevance)


def rank_differences(
    a: Listing, b: Listing, relevant: dict[Relevance, Collection[str]]
) -> list[Difference]:
    differences = []
    for name in a.pins.keys() | b.pins.keys():
        one, other = a.pins.get(name), b.pins.get(name)
        if (one and other and Version(one) != Version(other)) or (
            not (one and other) and name not in INSTALLERS
        ):
            relevance: Relevance = next(
                (kind for kind in RELEVANCES if name in relevant.get(kind, ())), "indirect"
            )
            differences.append(Difference(name=name, a=one, b=other, relevance=relevance))
    return sorted(
        differences, key=lambda d: (RELEVANCES.index(d.relevance), distance(d.a, d.b), d.name)
    )


def distance(one: str | None, other: str | None) -> int:
    """0 for the boldest step. A package that B lacks is as suspect as a new minor version."""
    if one is None or other is None:
        return 1 if other is None else 3
    first, second = Version(one), Version(other)
    if first.major >= 1000:  # numbered by date
        return 2
    is_major = first.major != second.major or (first.major == 0 and first.minor != second.minor)
    return 0 if is_major else 1 if first.minor != second.minor else 2


def truly_requested(listing: Listing) -> set[str]:
    """Installing from a lock or a freeze requests every package, which says nothing."""
    return (
        listing.requested
        if len(listing.requested) < len(listing.pins) or len(listing.pins) == 1
        else set()
    )
