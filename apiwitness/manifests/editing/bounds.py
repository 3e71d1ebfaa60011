"""Change a range of versions as little as will do, and in the style in which it is written.

A bound is the text after a package's name, as PEP 440 or Poetry spells it. It is empty for any.
"""

import re

from packaging.version import Version

from ..ranges import alternatives, hull

CLAUSE = re.compile(
    r"(?P<operator>\^|~=?|===?|=|!=|<>|<=?|>=?|)(?P<gap>\s*)(?P<version>v?\d[\w.*+!-]*)"
)
EITHER = re.compile(r"\s*\|\|?\s*")
EXACT, SERIES = ("", "=", "==", "==="), ("^", "~", "~=")


def admits(bound: str, version: Version | str) -> bool:
    """Whether the version is in the range."""
    return any(side.contains(version, prereleases=True) for side in alternatives(bound))


def is_pin(bound: str) -> bool:
    """Whether it names one version."""
    clause = CLAUSE.fullmatch(bound.strip())
    return bool(clause and clause["operator"].strip() in EXACT and "*" not in bound)


def floor_of(bound: str) -> str:
    """The range without its upper end: `^1.2` gives `>=1.2`, and `==1.4` gives `>=1.4`."""
    clauses = []
    for part in hull(alternatives(bound)):
        if part.operator in (">", ">=", "!="):
            clauses.append(str(part))
        elif part.operator[0] != "<":
            clauses.append(f">={Version(part.version.removesuffix('.*')).public}")
    return ",".join(sorted(clauses, reverse=True))


def admitting(bound: str, version: Version) -> str:
    """The range, with each clause that excludes the version moved to it."""
    if admits(bound, version):
        return bound
    if either := EITHER.search(bound):
        return bound + either[0] + admitting(EITHER.split(bound)[-1], version)
    clauses = (c[0] if admits(c[0], version) else _moved(c, version) for c in _clauses(bound))
    return _joined([clause for clause in clauses if clause], bound)


def from_floor(bound: str, floor: Version, version: Version) -> str:
    """The range without what is older than `floor`. It goes on admitting `version`."""
    if _has_none(bound, f"<{floor}"):
        return bound
    if either := EITHER.search(bound):
        sides = (side for side in EITHER.split(bound) if not _has_none(side, f">={floor}"))
        return either[0].join(from_floor(side, floor, version) for side in sides)
    clauses = _clauses(bound)
    for at, clause in enumerate(clauses):
        operator = clause["operator"]
        if operator in (">", ">=", *SERIES):
            size = max(_size(clause), len(floor.release)) if operator in SERIES else 0
            start = _cut(floor, size) if size else floor
            raised = f"{operator if size else '>='}{clause['gap']}{start}"
            if admits(raised, version) or not admits(bound, version):
                return _joined([raised if i == at else c[0] for i, c in enumerate(clauses)], bound)
    return _joined([f">={floor}", *(clause[0] for clause in clauses)], bound)


def below(bound: str, first_bad: Version) -> str:
    """The range without that release, and those after it."""
    if _has_none(bound, f">={first_bad}"):
        return bound
    if either := EITHER.search(bound):
        sides = (side for side in EITHER.split(bound) if not _has_none(side, f"<{first_bad}"))
        return either[0].join(below(side, first_bad) for side in sides)
    kept = [clause[0] for clause in _clauses(bound) if clause["operator"] not in ("<", "<=")]
    return _joined([*kept, f"<{first_bad.public}"], bound)


def in_style_of(neighbour: str, version: Version, otherwise: str) -> str:
    """A bound for a new line. Among pins it is a pin, and among carets a caret."""
    clause = CLAUSE.fullmatch(neighbour.strip())
    if clause and clause["operator"] in (*EXACT, *SERIES):
        return _moved(clause, version)
    return otherwise


def _has_none(bound: str, specifier: str) -> bool:
    return all((side & specifier).is_unsatisfiable() for side in alternatives(bound))


def _clauses(bound: str) -> list[re.Match[str]]:
    return list(CLAUSE.finditer(bound))


def _joined(clauses: list[str], like: str) -> str:
    separator = re.search(r"\s*,\s*", like)
    return (separator[0] if separator else ",").join(clause.strip() for clause in clauses)


def _moved(clause: re.Match[str], version: Version) -> str:
    """Empty for an exclusion, which has to go."""
    operator, written, size = clause["operator"], clause["version"], _size(clause)
    start, whole = operator + clause["gap"], version.public
    if operator in ("!=", "<>"):
        return ""
    if operator == "<":
        return start + _cap_above(version, Version(written).release)
    if operator == ">":
        return f">={clause['gap']}{whole}"
    if written.endswith(".*"):
        return f"{start}{_cut(version, size)}.*"
    if operator in SERIES and admits(shorter := start + _cut(version, size), version):
        return shorter
    return start + (str(version) if "+" in written or operator == "===" else whole)


def _size(clause: re.Match[str]) -> int:
    return len(Version(clause["version"].removesuffix(".*")).release)


def _cut(version: Version, size: int) -> str:
    """The version with that many parts."""
    return _spelled(version, (*version.release, *[0] * size)[:size])


def _cap_above(version: Version, cap: tuple[int, ...]) -> str:
    """`<2.0` stops at the next major version, and `<1.5` at the next minor one."""
    at = max((at for at, part in enumerate(cap) if part), default=0)
    parts = (*version.release, *[0] * len(cap))
    return _spelled(version, (*parts[:at], parts[at] + 1, *[0] * (len(cap) - at - 1)))


def _spelled(version: Version, parts: tuple[int, ...]) -> str:
    return f"{version.epoch}!".removeprefix("0!") + ".".join(map(str, parts))
