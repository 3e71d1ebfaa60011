"""Ranges of Python, and which markers apply on this platform under a given Python."""

import functools
import itertools
import platform
import re
import sys
from collections.abc import Collection

from packaging.markers import Marker
from packaging.specifiers import Specifier, SpecifierSet
from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

# uv joins tests of several extras, which a marker's single `extra` cannot answer.
EXTRA_TEST = re.compile(r"""\bextra ?(==|!=) ?["']([^"']*)["']""")
NEWEST_MINOR = 40
OLDEST_MINOR = 8
"""The live witness runs on no older Python."""


def applies(
    marker: object, python: str, extras: Collection[str] = (), groups: Collection[str] = ()
) -> bool:
    """Whether a marker holds, with those extras and groups. A malformed one raises ValueError."""
    return not marker or _holds(str(marker), python, frozenset(extras), frozenset(groups))


@functools.lru_cache(maxsize=1024)
def _holds(marker: str, python: str, extras: frozenset[str], groups: frozenset[str]) -> bool:
    chosen = {canonicalize_name(extra) for extra in extras}

    def settled(test: re.Match[str]) -> str:
        is_true = (canonicalize_name(test[2]) in chosen) == (test[1] == "==")
        return "os_name != ''" if is_true else "os_name == ''"

    parts = [*python.split("."), "0"]
    environment = {
        "python_version": ".".join(parts[:2]),
        "python_full_version": ".".join(parts[:3]),
        "implementation_version": ".".join(parts[:3]),
        "extra": "",
    }
    return Marker(EXTRA_TEST.sub(settled, marker)).evaluate(
        {**environment, "extras": extras, "dependency_groups": groups}, context="lock_file"
    )


@functools.lru_cache(maxsize=64)
def nearest_python(allowed: str | None) -> str:
    """The running Python if the range allows it, else the nearest version that it does allow."""
    own = platform.python_version().rstrip("+")
    specifier = SpecifierSet(allowed or "")
    minors = sorted(range(NEWEST_MINOR), key=lambda minor: abs(minor - sys.version_info.minor))
    others = (f"3.{minor}.{patch}" for minor in minors for patch in range(30))
    return next((v for v in (own, *others) if specifier.contains(v, prereleases=True)), own)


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
