"""An assignment to a property that has no setter."""

from collections.abc import Iterator

from .kind import Fault, Use, kind


@kind(
    "breaking", "assignment", ("AttributeError",), needs_contrast=True, brief="makes {} read-only"
)
def read_only(use: Use) -> Iterator[Fault]:
    """The code assigns to a property that has no setter."""
    is_property = use.on_instance and use.symbol.read_only
    if is_property and use.owner and "__setattr__" not in use.api.members(use.owner):
        yield Fault("cannot be assigned to")
