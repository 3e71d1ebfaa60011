"""Small questions about version numbers and the requirements that a release declares."""

import functools
import re

from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name
from packaging.version import Version

# A first number this large is a year, and promises nothing.
CALENDAR = 1000

EXTRA_IN_MARKER = re.compile(r"""extra == ["']([^"']+)["']""")


def minor_of(python: str) -> str:
    """`3.11` for `3.11.7`."""
    return ".".join(python.split(".")[:2])


def distance(one: str | None, other: str | None) -> int:
    """How safe a move is: 0 major, 1 minor or removed, 2 patch or calendar version, 3 added."""
    if one is None or other is None:
        return 1 if other is None else 3
    first, second = Version(one), Version(other)
    if first.major >= CALENDAR:
        return 2
    is_major = first.major != second.major or (first.major == 0 and first.minor != second.minor)
    return 0 if is_major else 1 if first.minor != second.minor else 2


def spell_specifier(specifier: SpecifierSet) -> str:
    """Lower bound first, as people write it."""
    return ",".join(sorted(map(str, specifier), key=lambda part: ("=~><!".index(part[0]), part)))


def spell_requirement(requirement: Requirement) -> str:
    """A requirement without its marker."""
    extras = f"[{','.join(sorted(requirement.extras))}]" if requirement.extras else ""
    return requirement.name + extras + spell_specifier(requirement.specifier)


@functools.lru_cache(maxsize=16)
def requirements_by_extra(
    name: str, requires: tuple[str, ...], extras: tuple[str, ...]
) -> dict[str, dict[str, list[Requirement]]]:
    """What each extra adds, by distribution, with "" for what is always required."""
    direct: dict[str, list[Requirement]] = {extra: [] for extra in ("", *extras)}
    for line in requires:
        try:
            requirement = Requirement(line)
        except InvalidRequirement:
            continue
        for extra in EXTRA_IN_MARKER.findall(str(requirement.marker or "")) or [""]:
            direct.setdefault(canonicalize_name(extra) if extra else "", []).append(requirement)

    def expand(extra: str) -> dict[str, list[Requirement]]:
        found: dict[str, list[Requirement]] = {}
        waiting = [extra]
        for current in waiting:
            for requirement in direct.get(current, []):
                if canonicalize_name(requirement.name) != name:
                    found.setdefault(canonicalize_name(requirement.name), []).append(requirement)
                else:
                    waiting += sorted(
                        set(map(canonicalize_name, requirement.extras)).difference(waiting)
                    )
        return found

    return {extra: expand(extra) for extra in direct}
