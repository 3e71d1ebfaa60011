"""Group failures by cause, and list the packages that a failure points to."""

import re
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import takewhile
from pathlib import Path

from packaging.utils import canonicalize_name

from ..analysis.reading.discovery import role_of
from ..support.installed import PYTHON
from .mixing import Mixer
from .results import MISSING_MODULE, Failure
from .tracebacks import Frame

Cause = tuple[Failure, ...]
"""Failures that one change would mend."""

QUOTED = re.compile(r"""(?<=['"`])[\w.-]+(?=['"`])""")
# The interpreter's own words for a name that a module lacks, and for a module that is missing.
LACKING_MODULE = re.compile(r"(?:module|cannot import name \S+ from|No module named) '(\w+)")


def symptom(failure: Failure) -> tuple[object, ...]:
    """What stays the same of a failure from one release to the next: its place and its type."""
    return failure.place.file, failure.place.line, failure.exception.rpartition(".")[2]


def signature(failure: Failure) -> tuple[object, ...]:
    """What tells it from another failure of that test, even on the same line."""
    return failure.test, *symptom(failure), masked(failure.message)


def by_cause(failures: Iterable[Failure]) -> list[Cause]:
    """The commonest first.

    Each line of shipped code, and each assertion, is a cause of its own. Lines of tests that get
    the same error from the same place are one.
    """
    groups: defaultdict[object, list[Failure]] = defaultdict(list)
    for failure in failures:
        if is_in_shipped_code(failure) or failure.exception in ("AssertionError", "Failed"):
            key: object = symptom(failure)
        else:
            origin = [(frame.file, frame.line) for frame in beyond_own_code(failure)[-1:]]
            key = failure.exception, masked(failure.message), *origin
        groups[key].append(failure)
    return sorted(map(tuple, groups.values()), key=lambda cause: -len(cause))


def is_in_shipped_code(failure: Failure) -> bool:
    """Whether its place is in the project, and not in a test."""
    return bool(failure.place.file) and role_of(Path(failure.place.file or ""), Path()) != "test"


def masked(message: str) -> str:
    """The first line of a message, without numbers, addresses and made-up names."""
    return re.sub(r"\w*\d\w*", "0", message.strip().partition("\n")[0])


def beyond_own_code(failure: Failure) -> list[Frame]:
    """The frames after the last that is the project's, outermost first."""
    return list(takewhile(lambda frame: not frame.source, reversed(failure.frames)))[::-1]


def suspects(failure: Failure, mixer: Mixer, likely: Sequence[str] = ()) -> list[str]:
    """The packages that differ and that the failure points to, the likeliest first.

    Those that its message quotes come first, then those that it passed through. Where the code
    imports one, it is `likely`, and comes before those that it only calls.
    """
    inner = beyond_own_code(failure)[::-1]
    modules = [*filter(None, (frame.installed for frame in inner)), failure.exception]
    through = _packages(modules, mixer)
    names = [
        *_packages(QUOTED.findall(failure.message), mixer),
        *sorted(through, key=lambda name: name not in likely),
        *([PYTHON] if _points_to_python(failure, inner) else []),
    ]
    # A package that went missing may be named in any words: "requires python-multipart".
    words = map(canonicalize_name, re.findall(r"[A-Za-z][\w-]+", failure.message))
    missed = [word for word in words if word in mixer.good and word not in mixer.bad]
    return list(dict.fromkeys(n for name in (*missed, *names) for n in _moved(name, mixer)))


def packages_passed(failure: Failure, mixer: Mixer) -> list[str]:
    """The packages whose code ran between the project's and the exception."""
    return _packages(filter(None, (frame.installed for frame in beyond_own_code(failure))), mixer)


def package_failing_by_itself(failure: Failure, mixer: Mixer) -> str:
    """The package that fails as it is imported, or whose own line asks the standard library for
    what that lacks. Empty if the project's code may have had a part in it."""
    inner = [frame for frame in beyond_own_code(failure) if frame.installed]
    lacking = LACKING_MODULE.match(failure.message)
    is_lacking = lacking and lacking[1] in sys.stdlib_module_names
    if is_lacking and inner and inner[-1] == failure.frames[-1]:
        own = inner[-1:]
    else:
        own = [frame for frame in inner if frame.function == "<module>"][-1:]
    return next(iter(_packages(filter(None, (frame.installed for frame in own)), mixer)), "")


def missed_packages(failure: Failure, gone: Iterable[str], mixer: Mixer) -> list[str]:
    """Of the packages that are `gone`, those that the failure names."""
    words = re.findall(r"[A-Za-z][\w-]+", failure.message)
    named = {*map(canonicalize_name, words), *_packages(QUOTED.findall(failure.message), mixer)}
    return sorted(named.intersection(gone))


def _packages(modules: Iterable[str], mixer: Mixer) -> list[str]:
    old, new = mixer.layouts
    found = (name for m in modules for name in new.packages_of(m) or old.packages_of(m))
    return list(dict.fromkeys(found))


def _points_to_python(failure: Failure, inner: Sequence[Frame]) -> bool:
    if missing := MISSING_MODULE.match(failure.message):
        return missing[1].partition(".")[0] in sys.stdlib_module_names
    quoted = {word.partition(".")[0] for word in QUOTED.findall(failure.message)}
    is_about_module = "module" in failure.message or failure.exception == "ImportError"
    is_all_standard = bool(inner) and all(frame.standard for frame in inner)
    return is_all_standard or (is_about_module and not quoted.isdisjoint(sys.stdlib_module_names))


def _moved(name: str, mixer: Mixer, depth: int = 3) -> Iterator[str]:
    """The package if it differs, or else those that it follows."""
    if name in mixer.differing:
        yield name
    elif depth and mixer.good.get(name) != mixer.bad.get(name):
        for leader in mixer.leaders(name):
            yield from _moved(leader, mixer, depth - 1)
