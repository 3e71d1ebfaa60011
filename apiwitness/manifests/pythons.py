"""Ranges of Python, and the version that a project names."""

import itertools
import re

from packaging.specifiers import Specifier, SpecifierSet
from packaging.version import InvalidVersion, Version

from .markers import NEWEST_MINOR, nearest_python

OLDEST_MINOR = 8
"""The live witness runs on no older Python."""


def allows(allowed: str | None, python: str | None) -> bool:
    """Whether the range has some patch release of that minor version."""
    minor = ".".join((python or "3").split(".")[:2])
    return not (SpecifierSet(allowed or "") & f"=={minor}.*").is_unsatisfiable()


def only_minor(allowed: str | None) -> str | None:
    """The minor version that a range such as `==3.12.*` comes to, if it allows no other."""
    minors = (f"3.{minor}" for minor in range(NEWEST_MINOR))
    fitting = list(itertools.islice((minor for minor in minors if allows(allowed, minor)), 2))
    return fitting[0] if len(fitting) == 1 else None


def oldest_python(allowed: str | None) -> str:
    """The oldest minor version in a `requires-python`, of those that can be looked at."""
    minors = (f"3.{minor}" for minor in range(OLDEST_MINOR, NEWEST_MINOR))
    return next((minor for minor in minors if allows(allowed, minor)), nearest_python(allowed))


def pinned_python(text: str | None) -> str | None:
    """The minor version in a `.python-version` file, such as `3.12.1` or `cpython@3.12`."""
    named = re.search(r"(?m)^[ \t]*+[a-z@-]*+(3\.\d++)", text or "")
    return named[1] if named else None


def in_minor_versions(specifier: SpecifierSet) -> SpecifierSet:
    """The range that has each minor version of which this one allows some patch release."""
    return SpecifierSet(",".join(filter(None, map(_in_minor_versions, specifier))))


def _in_minor_versions(part: Specifier) -> str:
    try:
        version = Version(part.version.removesuffix(".*"))
    except InvalidVersion:
        return str(part)
    if len(version.release) < 3 and not version.is_prerelease:
        return str(part)
    operator = {
        "!=": "",
        ">": ">=",
        "<": "<=" if version.micro else "<",
        "~=": "==" if len(version.release) > 2 else "~=",
    }.get(part.operator, part.operator[:2])
    return operator and f"{operator}{version.major}.{version.minor}"
