"""What rules are asked about."""

import contextlib
from dataclasses import dataclass
from functools import cached_property

from packaging.version import InvalidVersion, Version

from ..api import Api
from ..events import Event
from ..symbols import Symbol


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
    def knows_as_much(self) -> bool:
        """Whether both formats record the same changes, so that what one omits is not so."""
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
