"""Event classes. Changes to their fields are found by the rules for any model."""

from collections.abc import Iterator

from ..models import Hit, rule
from ..subjects import Addition, ClassPair, Removal
from .names import gone


@rule(Removal, "breaking", "removes the event{s} {names}")
def event_removed(removal: Removal) -> Iterator[Hit]:
    """An event class is gone."""
    if removal.old.path in removal.upgrade.old_events and removal.destination is None:
        yield gone(removal, "the event")


@rule(ClassPair, "breaking", "changes the discriminator of {names}{values}")
def event_discriminator_changed(pair: ClassPair) -> Iterator[Hit]:
    """An event is told apart by another value, so code that matches on the old one misses it."""
    old = pair.upgrade.old_events.get(pair.old.path)
    new = pair.upgrade.new_events.get(pair.new.path)
    if (
        old
        and new
        and old.discriminator
        and old.discriminator == new.discriminator
        and old.value != new.value
    ):
        yield Hit(
            f"its `{old.discriminator}` went from `{old.value}` to `{new.value}`",
            old.discriminator,
            old.value,
            new.value,
        )


@rule(Addition, "safe", "adds the event{s} {names}")
def event_added(addition: Addition) -> Iterator[Hit]:
    """There is a new event class."""
    if addition.new.path in addition.upgrade.new_events:
        yield Hit("a new event")
