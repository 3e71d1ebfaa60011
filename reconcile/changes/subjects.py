"""What rules are asked about."""

import contextlib
from dataclasses import dataclass
from functools import cached_property

from packaging.version import InvalidVersion, Version

from ..api import Api
from ..events import Event
from ..keywords import Treatment, moves_of, treatment_of
from ..paths import SPECIAL_METHODS
from ..suggestions import likeness
from ..symbols import Parameter, Symbol


@dataclass(frozen=True)
class Upgrade:
    """The two releases as a whole."""

    old: Api
    new: Api
    old_events: dict[str, Event]
    new_events: dict[str, Event]
    extras: tuple[str, ...]
    """Those that were installed."""

    @property
    def path(self) -> str:
        """What a change to the whole release is filed under."""
        return self.new.package.name

    @cached_property
    def is_gone(self) -> str:
        """The words for what the new side lacks, which on a downgrade has yet to arrive."""
        old, new = self.old.package, self.new.package
        with contextlib.suppress(InvalidVersion):
            if old.name == new.name and Version(new.version) < Version(old.version):
                return "is still missing"
        return "is gone"

    @property
    def same_format(self) -> bool:
        """Whether both snapshots record the same facts, so that a missing one means "no"."""
        return (self.old.package.format < 2) == (self.new.package.format < 2)


@dataclass(frozen=True)
class Removal:
    """A path that the old release has and the new one lacks."""

    upgrade: Upgrade
    path: str
    old: Symbol
    certain: bool
    """False where the new release may still serve it in a way that cannot be listed."""
    destination: Symbol | None = None
    is_member: bool = False


@dataclass(frozen=True)
class Addition:
    """A path that the new release has and the old one lacks."""

    upgrade: Upgrade
    path: str
    new: Symbol
    owner: Symbol | None = None


@dataclass(frozen=True)
class Pair:
    """What one path means in each release."""

    upgrade: Upgrade
    path: str
    old: Symbol
    new: Symbol
    old_owner: Symbol | None = None
    new_owner: Symbol | None = None


@dataclass(frozen=True)
class ClassPair(Pair):
    """A path that is a class in both releases."""

    @cached_property
    def lost_members(self) -> set[str]:
        """Reported as such, so not again as keywords or dump keys."""
        kept = self.upgrade.new.members(self.new)
        return {
            name
            for name in self.upgrade.old.members(self.old)
            if name not in kept or not kept[name].exists
        }


@dataclass(frozen=True)
class Calls:
    """A pair whose parameters are known on both sides, with the two signatures lined up."""

    pair: Pair

    @property
    def path(self) -> str:
        """The path of what is called."""
        return self.pair.path

    @cached_property
    def old(self) -> list[Parameter]:
        """The old parameters, as callers meet them."""
        return self._as_called(self.pair.old.parameters or ())

    @cached_property
    def new(self) -> list[Parameter]:
        """The new parameters, as callers meet them."""
        return self._as_called(self.pair.new.parameters or ())

    def _as_called(self, parameters: tuple[Parameter, ...]) -> list[Parameter]:
        """Syntax calls a special method by position, and a leading `__` asks for the same."""
        by_syntax = self.pair.old.name in SPECIAL_METHODS and self.pair.old.name != "__call__"
        return [
            parameter.model_copy(update={"kind": "positional_only"})
            if parameter.kind == "positional_or_keyword"
            and (by_syntax or _is_private_name(parameter.name))
            else parameter
            for parameter in parameters
        ]

    @property
    def loose(self) -> bool:
        """Whether the new side may accept more than its parameters show."""
        return self.pair.new.loose

    @cached_property
    def matched(self) -> list[tuple[Parameter, Parameter]]:
        """The parameters that are the same one to a caller."""
        by_name = {
            name: new for new in self.new if not new.variadic for name in (*new.aliases, new.name)
        }
        pairs = []
        for old in self.old:
            new = next(
                (by_name[name] for name in (old.name, *old.aliases) if name in by_name), None
            )
            if new is None and old.kind == "positional_only":
                new = self._newcomer_at(old)
            if new is not None and not old.variadic:
                pairs.append((old, new))
        return pairs

    @cached_property
    def renamed(self) -> list[tuple[Parameter, Parameter]]:
        """An unmatched parameter whose place a new one of the same nature has taken."""
        pairs = ((old, self._newcomer_at(old)) for old in self._unmatched_old)
        is_only = len(self._unmatched_old) == 1
        return [(old, new) for old, new in pairs if new and _same_nature(old, new, is_only)]

    @cached_property
    def removed(self) -> list[Parameter]:
        """The old parameters that have no counterpart, and are not reported as lost fields."""
        renamed = {old.name for old, _ in self.renamed}
        is_generated = isinstance(self.pair, ClassPair) and self.pair.old.model is not None
        reported = (
            self.pair.lost_members if isinstance(self.pair, ClassPair) and is_generated else set()
        )
        return [
            old
            for old in self._unmatched_old
            if old.name not in renamed and old.name not in reported
        ]

    @cached_property
    def added(self) -> list[Parameter]:
        """The new parameters that have no counterpart."""
        taken = {new.name for _, new in (*self.matched, *self.renamed)}
        return [new for new in self.new if not new.variadic and new.name not in taken]

    def old_position(self, parameter: Parameter) -> int | None:
        """An old parameter's place, if it can be passed by position."""
        return self.old.index(parameter) if parameter.positional else None

    def new_position(self, parameter: Parameter) -> int | None:
        """A new parameter's place, if it can be passed by position."""
        return self.new.index(parameter) if parameter.positional else None

    def new_at(self, position: int | None) -> Parameter | None:
        """What a positional argument there binds to now."""
        if position is None:
            return None
        if position < len(self.new) and self.new[position].positional:
            return self.new[position]
        return variadic(self.new, "var_positional")

    def keeps_its_place(self, old: Parameter) -> bool:
        """Whether its position belongs to the parameter that the new side hands it to."""
        new, moves = (
            self.new_at(self.old_position(old)),
            moves_of(self.pair.new, self.pair.upgrade.new),
        )
        return new is not None and moves.get(old.name) == new.name

    def treatment(self, keyword: str) -> Treatment:
        """What the new side does with a keyword."""
        return treatment_of(keyword, self.pair.new, self.pair.upgrade.new, self.pair.new_owner)

    def old_treatment(self, keyword: str) -> Treatment:
        """What the old side did with a keyword."""
        return treatment_of(keyword, self.pair.old, self.pair.upgrade.old, self.pair.old_owner)

    @cached_property
    def _unmatched_old(self) -> list[Parameter]:
        matched = {old.name for old, _ in self.matched}
        return [
            old
            for old in self.old
            if not old.variadic and old.name not in matched and not is_internal(old)
        ]

    def _newcomer_at(self, old: Parameter) -> Parameter | None:
        new = self.new_at(self.old_position(old))
        is_known = new is None or new.variadic or any(new.name == other.name for other in self.old)
        return None if is_known else new


def variadic(parameters: list[Parameter], kind: str) -> Parameter | None:
    """The `*args` or the `**kwargs` among some parameters."""
    return next((parameter for parameter in parameters if parameter.kind == kind), None)


def is_internal(parameter: Parameter) -> bool:
    """An optional parameter with a leading underscore is not for callers."""
    return (
        parameter.name.startswith("_")
        and not parameter.required
        and parameter.kind != "positional_only"
    )


def _is_private_name(name: str) -> bool:
    return name.startswith("_") and "__" in name and not name.endswith("__")


def _same_nature(old: Parameter, new: Parameter, is_only: bool) -> bool:
    same_type = old.annotation == new.annotation or not (old.annotation and new.annotation)
    if old.required:
        return same_type or (is_only and new.required)
    # One flag is much like another, so there only the names can show a kinship.
    is_flag = old.value in ("True", "False")
    return same_type and not new.required and (not is_flag or likeness(old.name, new.name) > 0)
