"""The fewest pins that let the rest of an upgrade go ahead."""

import re
from collections.abc import Sequence

from packaging.utils import canonicalize_name

from ..ends import End, Subject
from ..environments import InstallError
from ..render.words import listing
from .judging import Judged


def pins_for(
    broken: Sequence[tuple[Subject, Judged]], old: End, new: End
) -> tuple[list[str], list[str]]:
    """The pins, and a note if they cannot all be installed on the new Python."""
    held: dict[str, str] = {}
    for subject, judged in broken:
        names = _moved_dependencies(subject, judged) if judged.a == judged.b else [subject.name]
        held |= {name: old.pins[name] for name in names if name in old.pins}
    for name in list(held) if len(held) > 1 else ():
        others = {other: version for other, version in held.items() if other != name}
        if _versions(others, new).get(name) == held[name]:  # another pin holds it back already
            del held[name]
    stuck = [name for name in held if name not in _versions({name: held[name]}, new)]
    note = (
        f"The old release of {listing(stuck, 8)} has no wheel for Python {new.interpreter.minor}, "
        "so its pin may need the old Python too."
    )
    return [f"{name}=={version}" for name, version in held.items()], [note] if stuck else []


def _moved_dependencies(subject: Subject, judged: Judged) -> list[str]:
    """Those of an unchanged package that its error names, else all that moved."""
    assert subject.old and subject.new
    before, after = subject.old.end.pins, subject.new.end.pins
    needed = subject.old.nearest.lock.versions if subject.old.nearest else {}
    moved = [name for name in needed if before.get(name) != after.get(name)]
    named = set(map(canonicalize_name, re.findall(r"[A-Za-z][\w-]+", judged.trouble)))
    return [name for name in moved if name in named] or moved


def _versions(pins: dict[str, str], end: End) -> dict[str, str]:
    try:
        return end.lock([f"{name}=={version}" for name, version in pins.items()], {}).lock.versions
    except InstallError:
        return {}
