"""What is new, and breaks nothing."""

from collections.abc import Iterator

from ..calls import Calls
from ..models import Hit, rule
from ..subjects import Addition


def _new(addition: Addition) -> Hit:
    doubt = ", in the source; it did not import" if addition.new.status == "unverified" else ""
    return Hit(f"a new {addition.new.kind.replace('-', ' ')}{doubt}")


@rule(Addition, "safe", "adds the module{s} {names}")
def module_added(addition: Addition) -> Iterator[Hit]:
    """There is a new module."""
    if addition.new.kind == "module":
        yield _new(addition)


@rule(Addition, "safe", "adds {names}")
def name_added(addition: Addition) -> Iterator[Hit]:
    """There is a new class, function or constant."""
    is_event = addition.new.path in addition.upgrade.new_events
    if addition.owner is None and addition.new.kind != "module" and not is_event:
        yield _new(addition)


@rule(Addition, "safe", "adds {names}")
def member_added(addition: Addition) -> Iterator[Hit]:
    """A class has a new method, property, field, enum member or attribute."""
    if addition.owner is not None:
        yield _new(addition)


@rule(Calls, "safe", "adds {parameters} to {names}")
def parameter_added(calls: Calls) -> Iterator[Hit]:
    """There is a new optional parameter."""
    fields = calls.pair.upgrade.new.members(calls.pair.new) if calls.pair.new.model else {}
    for new in calls.added:
        if not new.required and new.name not in fields:
            yield Hit(f"a new optional parameter, `{new.name}`", new.name)
