"""Put the packages that differ in the order of how likely each is to be the cause."""

import typing
from collections.abc import Collection

from packaging.version import Version

from reconcile.versions import distance

from ...environments.specs import EnvironmentSpec
from .models import Difference, Relevance

# `pip freeze` hides these, so their absence from one side means nothing.
INSTALLERS = frozenset({"pip", "setuptools", "wheel", "uv"})
RELEVANCES: tuple[Relevance, ...] = typing.get_args(Relevance)


def rank_differences(
    a: EnvironmentSpec, b: EnvironmentSpec, relevant: dict[Relevance, Collection[str]]
) -> list[Difference]:
    """The packages that differ, the likeliest cause first."""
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
