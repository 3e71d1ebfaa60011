"""Version ranges, and Poetry's constraints as PEP 440 specifiers."""

import re
from collections.abc import Iterable, Sequence

from packaging.specifiers import SpecifierSet
from packaging.version import Version

CLAUSE = re.compile(r"[\s,]*+(\^|~=?|===?|=|!=|<>|<=?|>=?)?\s*+([^\s,]++)[\s,]*+")
ANYTHING = re.compile(r"v?[xX*](\.[xX*])*")


def exact_version(specifier: SpecifierSet) -> str | None:
    """The version that a specifier pins, if it pins one."""
    exact = (part.version for part in specifier if part.operator in ("==", "==="))
    return next((version for version in exact if "*" not in version), None)


def alternatives(constraint: str) -> tuple[SpecifierSet, ...]:
    """A specifier for each side of `||`. A malformed constraint raises ValueError."""
    return tuple(
        SpecifierSet(",".join(p for c in CLAUSE.findall(side.strip(", ")) for p in _clause(*c)))
        for side in re.split(r"\|\|?", constraint)
    )


def _clause(operator: str, text: str) -> list[str]:
    if ANYTHING.fullmatch(text):
        return []
    bare = text.partition(".*")[0]
    version = Version(bare)
    release = version.release
    if operator in ("", "=", "==", "<>", "!="):
        sign = "!=" if operator in ("<>", "!=") else "=="
        return [f"{sign}{version}{'' if bare == text else '.*'}"]
    if operator == "^":
        last = min(len(release), 3) - 1
        raised = next((at for at, part in enumerate(release[:3]) if part), last)
    elif operator == "~" or (operator == "~=" and len(release) == 1):
        raised = min(1, len(release) - 1)
    else:
        return [f"{operator}{version}"]
    return [f">={version}", f"<{_raised(version, raised)}"]


def _raised(version: Version, at: int) -> Version:
    """The first version after those that share this one's parts up to that place."""
    parts = (*version.release[:at], version.release[at] + 1)
    return Version(f"{version.epoch}!{'.'.join(map(str, parts))}")


def hull(sides: Sequence[SpecifierSet]) -> SpecifierSet:
    """One specifier from the lowest alternative to the highest, since PEP 440 has no "or"."""
    if len(sides) == 1:
        return sides[0]
    lows, highs = zip(*map(_bounds, sides), strict=True)
    clauses = []
    if all(lows):
        version, is_open = min(lows)
        clauses.append(f"{'>' if is_open else '>='}{version.public}")
    if all(highs):
        version, is_closed = max(highs)
        clauses.append(f"{'<=' if is_closed else '<'}{version.public}")
    return SpecifierSet(",".join(clauses))


def _bounds(side: SpecifierSet) -> tuple[tuple[Version, bool] | None, tuple[Version, bool] | None]:
    """The lower bound and whether it is left out; the upper one and whether it is included."""
    lows, highs = [], []
    for clause in side:
        operator, version = clause.operator, Version(clause.version.removesuffix(".*"))
        if operator[0] in ">=~":
            lows.append((version, operator == ">"))
        if operator == "~=":
            highs.append((_raised(version, len(version.release) - 2), False))
        elif operator == "==" and clause.version.endswith("*"):
            highs.append((_raised(version, len(version.release) - 1), False))
        elif operator[0] in "<=":
            highs.append((version, operator != "<"))
    return max(lows, default=None), min(highs, default=None)


def gaps(sides: Sequence[SpecifierSet], releases: Iterable[Version]) -> SpecifierSet:
    """Exclusions for the releases that lie between the alternatives, a series at a time."""
    whole = hull(sides)
    exclusions = set()
    for version in releases:
        if whole.contains(version, True) and not any(s.contains(version, True) for s in sides):
            series = (
                f"{version.epoch}!".removeprefix("0!") + ".".join(map(str, version.release[:end]))
                for end in range(1, len(version.release))
            )
            free = (
                f"{prefix}.*"
                for prefix in series
                if all((side & f"=={prefix}.*").is_unsatisfiable() for side in sides)
            )
            exclusions.add(f"!={next(free, version)}")
    return SpecifierSet(",".join(sorted(exclusions)))
