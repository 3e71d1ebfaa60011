"""Names that are gone, moved, new or deprecated, event classes among them."""

from collections.abc import Iterator

from ...api import Api, Resolved
from ..models import Hit, rule
from ..subjects import Addition, Calls, ClassPair, Pair, Removal

MEMBER_RULES = ("field", "enum-member", "instance-attribute")


def _gone(removal: Removal, noun: str) -> Hit:
    """The statement that something is gone, with any doubt about it."""
    doubt = "" if removal.certain else ", unless it is still served in a way that cannot be listed"
    return Hit(f"{noun} {removal.upgrade.is_gone}{doubt}", doubt=not removal.certain)


def _moved(removal: Removal) -> Iterator[Hit]:
    if (destination := removal.destination) is not None:
        private = "" if destination.public else ", which is private"
        is_renamed = destination.kind != "module" and not removal.path.endswith(
            f".{destination.name}"
        )
        went = f"{removal.upgrade.is_gone}; its alias is still at" if is_renamed else "moved to"
        yield Hit(
            f"{went} `{destination.path}`{private}", new=destination.path, doubt=not removal.certain
        )


def _is_plain_name(removal: Removal) -> bool:
    return (
        not removal.is_member
        and removal.old.kind != "module"
        and removal.path not in removal.old.incidental
    )


@rule(Removal, "breaking", "removes the module{s} {names}")
def module_removed(removal: Removal) -> Iterator[Hit]:
    """A module is gone, with everything in it."""
    if removal.old.kind == "module" and removal.destination is None:
        yield _gone(removal, "the module")


@rule(Removal, "breaking", "moves the module{s} {names}{to}")
def module_moved(removal: Removal) -> Iterator[Hit]:
    """A module is gone, and another now has most of its names."""
    if removal.old.kind == "module":
        yield from _moved(removal)


@rule(Removal, "breaking", "removes {names}")
def name_removed(removal: Removal) -> Iterator[Hit]:
    """A class, function or constant is gone."""
    is_event = removal.old.path in removal.upgrade.old_events
    if _is_plain_name(removal) and removal.destination is None and not is_event:
        yield _gone(removal, f"the {removal.old.kind}")


@rule(Removal, "breaking", "moves {names}{to}")
def name_moved(removal: Removal) -> Iterator[Hit]:
    """A name can no longer be imported from where it was, but is elsewhere in the release."""
    if _is_plain_name(removal):
        yield from _moved(removal)


@rule(Removal, "breaking", "removes {names}")
def member_removed(removal: Removal) -> Iterator[Hit]:
    """A method, property or class attribute is gone, and no base class supplies it."""
    if removal.is_member and removal.old.kind not in MEMBER_RULES:
        yield _gone(removal, f"the {removal.old.kind}")


@rule(Removal, "breaking", "removes {names}")
def field_removed(removal: Removal) -> Iterator[Hit]:
    """A model's field is gone. A TypedDict's is only risky, since nothing checks its keys."""
    if removal.old.kind == "field":
        if removal.upgrade.old.symbols[removal.old.parent].model == "typeddict":
            yield Hit("the key is no longer declared", doubt=True)
        else:
            yield _gone(removal, "the field")


@rule(Removal, "breaking", "removes {names}")
def enum_member_removed(removal: Removal) -> Iterator[Hit]:
    """A member of an enum is gone."""
    if removal.old.kind == "enum-member":
        yield _gone(removal, "the enum member")


@rule(Removal, "breaking", "no longer sets {names}")
def instance_attribute_removed(removal: Removal) -> Iterator[Hit]:
    """No method of the class or its bases assigns the attribute any more."""
    if removal.old.kind == "instance-attribute":
        yield _gone(removal, "the instance attribute")


@rule(Pair, "breaking", "needs another import for {names}")
def import_needed(pair: Pair) -> Iterator[Hit]:
    """A name is there only once another module has been imported. For a submodule that its
    package no longer loads, this is only risky, since most code imports what it uses."""
    if pair.old_owner is None and pair.upgrade.same_format:
        now = _on_import(pair.upgrade.new, pair.path)
        if now.refusal and _on_import(pair.upgrade.old, pair.path).presence == "present":
            parent = pair.path.rpartition(".")[0]
            message = f"`import {parent}` no longer gives it: {now.refusal}"
            yield Hit(message, doubt=pair.new.kind == "module")


def _on_import(api: Api, path: str) -> Resolved:
    parent, _, name = path.rpartition(".")
    module = api.module(parent).symbol
    return api.after_importing([parent], module, name) if module else Resolved("unknown")


@rule(Removal | Pair, "risky", "stops exporting {names}")
def export_dropped(subject: Removal | Pair) -> Iterator[Hit]:
    """A name left `__all__`, or a module stopped importing it for its own use."""
    if isinstance(subject, Removal):
        if subject.path in subject.old.incidental and subject.destination is not None:
            home = subject.destination.path
            yield Hit(f"its module no longer imports it; use `{home}`", new=home)
    elif subject.old_owner is None and subject.old.kind != "module" and not subject.new.public:
        yield Hit("still there, but no longer exported")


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


@rule(Removal, "breaking", "removes the event{s} {names}")
def event_removed(removal: Removal) -> Iterator[Hit]:
    """An event class is gone."""
    if removal.old.path in removal.upgrade.old_events and removal.destination is None:
        yield _gone(removal, "the event")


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


@rule(Pair, "risky", "deprecates {parameters_in}{names}")
def deprecated(pair: Pair) -> Iterator[Hit]:
    """A name or parameter is newly deprecated, by decorator, warning or docstring directive."""
    notice = pair.upgrade.new.deprecation(pair.new, pair.path)
    if notice and not pair.upgrade.old.deprecation(pair.old, pair.path):
        yield Hit(_message("", notice))
    for parameter in pair.new.parameters or ():
        notice = pair.new.deprecation_of(parameter)
        if notice and any(
            old.name == parameter.name and not pair.old.deprecation_of(old)
            for old in pair.old.parameters or ()
        ):
            yield Hit(_message(f"`{parameter.name}` is ", notice), parameter.name)


def _message(subject: str, notice: str) -> str:
    return f"{subject}deprecated" + ("" if notice == "deprecated" else f": {notice}")
