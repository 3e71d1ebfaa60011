"""The differences between two environments that their pins do not show."""

import re
from collections import defaultdict
from collections.abc import Collection
from typing import NamedTuple

from ...support.redaction import USER_INFO
from ...support.words import listing
from .models import DECLARED, EnvironmentSpec, LeftOut

# A commit or a version's tag stays where it is. Any other revision may be a branch.
FIXED_REVISION = re.compile(r"@([0-9a-f]{7,}|v?\d+(\.\d+)+((a|b|rc)\d+)?)(#|$)")
SPELLING = re.compile(r"\.git(?=@|#|$)|[#&]egg=[^&]*|/$")
NEXT_STEPS = {
    "source": "Compare the two with `apiwitness diff`, and run your tests on the new one.",
    "unreadable": "Correct it, or give the environment in another form.",
    "optional": "Export the lock with that group, and give the exported files.",
    "conflict": "Export each side with that choice, and give the exported files.",
}


class UncheckedChange(NamedTuple):
    """A package that differs between two environments, and that one of them does not pin."""

    name: str | None
    """None for a line in which no package can be made out."""
    old: str | None
    new: str | None
    """Its version or its revision; None where that side does not have it."""
    reason: str
    next_step: str


def unchecked_changes(
    old: EnvironmentSpec,
    new: EnvironmentSpec,
    own: Collection[str] = (),
    imported: Collection[str] = (),
) -> list[UncheckedChange]:
    """What moved among the things that either side leaves out.

    `own` names the user's project, and `imported` the packages that its code imports.
    """
    before, after = _by_name(old), _by_name(new)
    changes = [
        UncheckedChange(None, None, None, f"{spec.label}: {entry}.", NEXT_STEPS[entry.cause])
        for spec, these, others in ((old, before, after), (new, after, before))
        for entry in these[None]
        if not any(entry.text == other.text for other in others[None])
    ]
    for name in sorted(filter(None, (before.keys() | after.keys()).difference(own))):
        was, now = before[name], after[name]
        moved = [
            entry
            for entry in now
            if not any(_is_same(earlier, entry) for earlier in was)
            and not _is_pinned(entry, old)
            and not _is_pinned(entry, new)
        ]
        # It came to an index, or it is gone. A manifest lists no indirect packages to tell that by.
        if not (now or name in old.pins) and (name in new.pins or new.kind != DECLARED):
            moved = [entry for entry in was if not _is_pinned(entry, new)]
        if moved:
            entry = moved[0]
            a, b = _shown(was, old.pins.get(name)), _shown(moved if now else [], new.pins.get(name))
            what = f"moves from {a} to {b}" if a and b else "is added" if b else "is removed"
            reason = f"{name} {what}, and was not checked: it is {entry.reason}."
            changes.append(UncheckedChange(name, a, b, reason, NEXT_STEPS[entry.cause]))
    # What a git or path dependency needs is not resolved from a manifest, so it only seems to go.
    direct = [entry.name for entry in new.left_out if entry.cause == "source" and entry.name]
    if direct and new.kind == DECLARED:
        for name in sorted((old.pins.keys() & imported) - new.pins.keys() - after.keys()):
            reason = f"{name} was not checked: it stays only if {listing(direct, 3)} needs it."
            changes.append(UncheckedChange(name, old.pins[name], None, reason, "Declare it."))
    return changes


def _by_name(spec: EnvironmentSpec) -> defaultdict[str | None, list[LeftOut]]:
    entries: defaultdict[str | None, list[LeftOut]] = defaultdict(list)
    for entry in spec.left_out:
        if entry.cause in NEXT_STEPS:
            entries[entry.name].append(entry)
    return entries


def _is_pinned(entry: LeftOut, spec: EnvironmentSpec) -> bool:
    """Whether it is the pinned release, or another build of it, as `2.1+cpu` is of `2.1+cuda`."""
    pinned = spec.pins.get(entry.name or "")
    if entry.origin or not (pinned and entry.version):
        return False
    return pinned.partition("+")[0] == entry.version.partition("+")[0]


def _is_same(old: LeftOut, new: LeftOut) -> bool:
    if old.version and new.version and old.version != new.version:
        return False
    if old.location and new.location:
        return bool(_locations(old) & _locations(new))
    if old.origin or new.origin:  # a log or a list does not say where
        return bool(old.origin and new.origin) and bool(old.version) == bool(new.version)
    return bool(old.version and new.version) or (old.version, old.text) == (new.version, new.text)


def _locations(entry: LeftOut) -> set[str]:
    """A lock has the commit where the manifest has the tag, so the tag stands for it too."""
    asked = entry.origin.asked if entry.origin else ""
    places = [entry.location, *([asked] if FIXED_REVISION.search(asked) else [])]
    return {SPELLING.sub("", USER_INFO.sub("", place)) for place in places}


def _shown(entries: list[LeftOut], pinned: str | None) -> str | None:
    for entry in entries:
        address = USER_INFO.sub("", entry.location).partition("#")[0].partition("?")[0]
        _, at, revision = address.rpartition("@")
        known = [entry.version, at and f"@{revision[:12] if len(revision) == 40 else revision}"]
        return "".join(filter(None, known)) or "an unknown version"
    return pinned
