"""A call to a class that has abstract methods."""

from collections.abc import Iterator

from .kind import TYPE_ERROR, Fault, Use, kind


@kind("breaking", on="call", raises=TYPE_ERROR)
def abstract_class(use: Use) -> Iterator[Fault]:
    """The code instantiates an abstract class."""
    if use.symbol.abstract and not use.through_subclass and use.api.builds_itself(use.symbol):
        yield Fault("is abstract, and cannot be instantiated")
