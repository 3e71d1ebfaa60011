"""Read the requirements that a release declares."""

import functools
import re

from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

EXTRA_IN_MARKER = re.compile(r"""extra == ["']([^"']+)["']""")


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
