"""Decide what applies on this platform, under a given Python."""

import functools
import platform
import re
import sys
from collections.abc import Collection

from packaging.markers import Marker
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

# uv joins tests of several extras, which a marker's single `extra` cannot answer.
EXTRA_TEST = re.compile(r"""\bextra ?(==|!=) ?["']([^"']*)["']""")
NEWEST_MINOR = 40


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
