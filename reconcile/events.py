"""Event classes: the public subclasses of a configured base."""

import ast
import contextlib
from collections import defaultdict
from collections.abc import Sequence

from .api import Api
from .symbols import Frozen, Symbol

FIELD_KINDS = ("field", "instance-attribute")


class Event(Frozen):
    """An event class, with its fields and the value that identifies it."""

    path: str
    discriminator: str | None = None
    """The field that tells the events apart."""
    value: str | None = None
    fields: tuple[str, ...] = ()


def find_events(api: Api, bases: Sequence[str]) -> list[Event] | None:
    """None where that cannot be told: no base is configured, or one did not import."""
    found = [api.resolve(base) for base in bases]
    if not bases or any(base.presence == "unknown" for base in found):
        return None
    keys = {base.symbol.key for base in found if base.symbol}
    for base in bases:  # another distribution's class goes by its public name
        root, name = base.partition(".")[0], base.rpartition(".")[2]
        keys.update(
            key
            for key in api.package.foreign_bases
            if key.startswith(f"{root}.") and key.endswith(f".{name}")
        )
    classes = [
        cls
        for cls in api.public
        if cls.exists and cls.status != "unverified" and keys.intersection(cls.ancestors)
    ]
    constants = {cls.key: _constants(cls, api) for cls in classes}
    discriminator = _most_telling(list(constants.values()))
    return [
        Event(
            path=cls.path,
            discriminator=discriminator if discriminator in constants[cls.key] else None,
            value=constants[cls.key].get(discriminator or ""),
            fields=tuple(member.name for member in fields_of(cls, api)),
        )
        for cls in sorted(classes, key=lambda cls: cls.key)
    ]


def fields_of(cls: Symbol, api: Api) -> list[Symbol]:
    """In the order of their declaration, a base's before its subclass's."""
    members = api.members(cls)
    declared = (
        member.name
        for owner in reversed(list(api.lineage(cls)))
        for member in sorted(
            (api.symbols[f"{owner.key}.{name}"] for name in owner.members),
            key=lambda m: m.line or 0,
        )
    )
    return [
        members[name]
        for name in dict.fromkeys(declared)
        if members[name].kind in FIELD_KINDS and name[0] != "_"
    ]


def _constants(cls: Symbol, api: Api) -> dict[str, str]:
    constants = {}
    for name, member in api.members(cls).items():
        if len(member.types) == 1 and member.types[0].startswith("Literal["):
            constants[name] = _unquoted(member.types[0].removeprefix("Literal[")[:-1])
        elif (
            member.value not in (None, "None")
            and member.kind in ("field", "attribute")
            and name[0] != "_"
        ):
            constants[name] = _unquoted(member.value or "")
    return constants


def _most_telling(constants: list[dict[str, str]]) -> str | None:
    values: defaultdict[str, set[str]] = defaultdict(set)
    for of_one_class in constants:
        for name, value in of_one_class.items():
            values[name].add(value)
    best = min(
        values,
        key=lambda name: (-len(values[name]), name not in ("type", "kind"), name),
        default=None,
    )
    return best if best and (len(values[best]) > 1 or len(constants) == 1) else None


def _unquoted(text: str) -> str:
    with contextlib.suppress(ValueError, SyntaxError):
        if isinstance(value := ast.literal_eval(text), str):
            return value
    return text
