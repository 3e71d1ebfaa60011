"""What a finding advises. It is data until `spell_hints` puts it into words."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Literal, assert_never

from packaging.version import Version

from reconcile.api import Api

from ..snapshots.history import History
from ..support.words import code, listing, shorten


@dataclass(frozen=True)
class Remark:
    """Words that are shown as they are: our own advice, a deprecation notice, a test's failure."""

    text: str


@dataclass(frozen=True)
class Refused:
    """What the release itself says when the name is asked for."""

    text: str


@dataclass(frozen=True)
class Instead:
    """A replacement, for which there is evidence."""

    path: str


@dataclass(frozen=True)
class LookAlikes:
    """Names that the release has, and that resemble the missing one."""

    names: tuple[str, ...]


@dataclass(frozen=True)
class ByKeyword:
    """The parameters that surplus positional arguments should be passed to by keyword."""

    names: tuple[str, ...]


@dataclass(frozen=True)
class NeedsExtra:
    """The requirement, with an extra, that would let a module import."""

    requirement: str


@dataclass(frozen=True)
class Availability:
    """Which other release has what this one lacks."""

    when: Literal["never", "last", "arrives", "back", "older", "newer"]
    version: str = ""
    is_exact: bool = True
    """False if a release that was not seen may lie between that one and those that lack it."""


Hint = Remark | Refused | Instead | LookAlikes | ByKeyword | NeedsExtra | Availability
AVAILABILITY = {
    "never": "No release that was tried has it.",
    "last": "It is last in {}.",
    "arrives": "It arrives in {}.",
    "back": "It is back in {}.",
    "older": "It is from an older release: {} has it.",
    "newer": "It is not released in this range: {} has it.",
}
INEXACT_AVAILABILITY = {
    "last": "Of the releases that were seen, {} is the last to have it.",
    "arrives": "Of the releases that were seen, {} is the first to have it.",
    "back": "Of the releases that were seen, {} is the first to have it again.",
}


def availability(
    history: History, path: str, failing: Collection[str], troubled: Collection[str]
) -> Availability | None:
    """Where a use that is `failing` works. `troubled` releases have any problem with it."""
    lacking, doubted = set(map(Version, failing)), set(map(Version, troubled))
    seen = [version for version in history.versions if history.cost(version) != "unavailable"]
    if lacking.issuperset(seen):
        return Availability("never") if len(seen) > 1 else None

    def has_name(api: Api) -> bool | None:
        # Having no problem is not enough: a release that lacks a class has none with its members.
        found = api.resolve(path)
        if found.presence == "present" or (found.symbol and found.symbol.exists):
            return True
        return False if found.presence == "absent" else None

    def works(version: Version) -> bool | None:
        if version in lacking:
            return False
        has_it = history.has(version, has_name)
        return None if has_it and version in doubted else has_it

    earlier = history.nearest(works, max(lacking))
    if later := history.nearest(works, max(lacking), forwards=True):
        return Availability("back" if earlier else "arrives", str(later.good), later.is_exact)
    return Availability("last", str(earlier.good), earlier.is_exact) if earlier else None


def look_alikes(names: Iterable[str]) -> tuple[Hint, ...]:
    """The hint that suggests these names, if there are any."""
    return (LookAlikes(found),) if (found := tuple(names)) else ()


def spell_hints(hints: Iterable[Hint]) -> str:
    """A finding's `hint`."""
    return " ".join(filter(None, map(_spell, hints)))


def _spell(hint: Hint) -> str:
    match hint:
        case Remark():
            return hint.text
        case Refused():
            return f"The release says: {shorten(hint.text, 200)}"
        case Instead():
            return f"Use {code(hint.path)}."
        case LookAlikes():
            return f"Did you mean {' or '.join(map(code, hint.names))}?"
        case ByKeyword():
            return f"Pass {listing([code(f'{name}=') for name in hint.names], 4)} by keyword."
        case NeedsExtra():
            return f"Add the extra: {code(hint.requirement)}."
        case Availability():
            words = AVAILABILITY if hint.is_exact else INEXACT_AVAILABILITY
            return words[hint.when].format(hint.version)
        case _:
            assert_never(hint)
