"""Values that are put into containers, taken out of them, or made into something else."""

from .recording import is_traceable
from .references import (
    ITERATED,
    Condition,
    Container,
    Item,
    Lost,
    Opaque,
    Reference,
    Scalar,
    bounded,
    settled,
)
from .versions import OTHER_PART, cut, version_in, version_item

MOST_ITEMS = 100


def item_of(value: Reference, key: Scalar | None) -> Reference | None:
    """What a subscript, an unpacking or a loop takes out of a value."""
    if version := version_in(value):
        return version_item(version, key)
    return value if type(value) is Opaque and key != ITERATED else Item(settled(value), key)


def container_of(
    keys: list[Scalar | None], values: list[Reference | None], is_mapping: bool
) -> Reference | None:
    """A literal container; None if it holds nothing of a library's."""
    kept = [settled(value) if is_traceable(value) else None for value in values]
    if not any(kept):
        return None
    if len(kept) > MOST_ITEMS:
        keys, kept = [None], [made_from(kept)]
    return bounded(Container(tuple(zip(keys, kept, strict=True)), is_mapping))


def made_from(values: list[Reference | None]) -> Reference | None:
    """The result of some operation on these values, which is not followed."""
    for value in values:
        if version := version_in(value):
            return cut(version, OTHER_PART)
        if isinstance(value, Condition):
            return Opaque(value)
        if is_traceable(value):
            return value if type(value) is Lost else Lost(settled(value))
    return None
