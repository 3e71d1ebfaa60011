"""Read a raw CI log as a spec, by choosing among the installs that it shows."""

import re
from collections.abc import Collection
from pathlib import Path

from ...support.words import count, listing
from .installs import Install, find_installs
from .models import EnvironmentSpec

# What CI systems and `docker build` put before each line.
PREFIX = re.compile(
    r"(?:[^\t]*+\t[^\t]*+\t(?=\ufeff?\d{4}-))?\ufeff?"
    r"(?:\[?(?:\d{4}-\d\d-\d\d[T ])?\d\d:\d\d:\d\d[\d.,]*+Z?\]?"
    r"(?: \d\d[OE]\+?)? ?|#\d++ [\d.]++ )*+"
)
PYTHONS = [
    re.compile(pattern)
    for pattern in (
        r"(?:Using (?:CPython|Python)|set up CPython \(|-- Python|^Python) ?(3\.\d++\.\d++)",
        r"[/\\]Python[/\\](3\.\d++\.\d++)[/\\]",
        r"python(3\.\d++)[/\\]site-packages",
        r"virtualenv\S*+.{0,200}-py(3\.\d++)",
        r"-cp(3\d++)-cp3\d++-",
    )
]
SIGNS = re.compile(
    r"Successfully installed|Requirement already satisfied: |Installed \d++ packages? in "
    r"|[+~] [\w.-]++==\d|(?:Installing|Updating|Downgrading) [\w.-]++ \(\d| successful"
    r"|: [\w.-]++(?:==\d| @ )| installed: "
)
LONGEST_LINE = 100_000
MOST_NOTES = 5


def read_log(
    text: str, path: Path, wanted: Collection[str], own: Collection[str]
) -> EnvironmentSpec | None:
    """Of several installs, take the last that has a wanted package, else the largest.

    `own` are the names of the user's project, which a quiet log shows like any other package.
    """
    if not SIGNS.search(text):
        return None
    lines = bare_lines(text)
    every = find_installs(lines, path, own)
    installs = [install for install in every if install.found.pins]
    if not installs:
        return every[-1].found if every else None
    having = [install for install in installs if not install.found.pins.keys().isdisjoint(wanted)]
    taken = having[-1] if having else max(reversed(installs), key=lambda i: len(i.found.pins))
    found = taken.found
    found.python = found.python or python_shown(lines[: taken.line], lines[taken.line :])
    if len(installs) > 1:
        names = listing(sorted(found.pins.keys() & set(wanted)))
        found.notes.append(
            f"It holds {len(installs)} installs. The one at line {taken.line} was taken, "
            f"with {count(len(found.pins), 'package')}: "
            + (f"the last that has {names}." if having else "the largest.")
        )
    later = (_moved(found, install) for install in installs if install.line > taken.line)
    found.notes += [note for note in later if note][:MOST_NOTES]
    # What another step installed from a folder must not be looked up as a dependency either.
    for install in every:
        for name, origin in install.found.origins.by_package.items():
            if name not in found.pins:
                found.origins.by_package.setdefault(name, origin)
    return found


def bare_lines(text: str) -> list[str]:
    """A log's lines, without the times and step names that were put before them."""
    return [_bare(line[:LONGEST_LINE]) for line in text.split("\n")]


def _bare(line: str) -> str:
    prefix = PREFIX.match(line)
    return line[prefix.end() if prefix else 0 :]


def _moved(found: EnvironmentSpec, later: Install) -> str | None:
    moved = [f"{n} {v}" for n, v in later.found.pins.items() if found.pins.get(n, v) != v]
    if not moved:
        return None
    return (
        f"The install at line {later.line} has {listing(moved, 5)}. "
        "If that is the same environment, give its `pip freeze` instead."
    )


def python_shown(before: list[str], after: list[str]) -> str | None:
    """The version of Python by its nearest mention, of the most exact kind that there is."""
    lines = (*reversed(before), *after)
    nearby = [line[:1000] for line in lines if "ython" in line or "-cp3" in line or "-py3." in line]
    for pattern in PYTHONS:
        for line in nearby:
            if match := pattern.search(line):
                return match[1] if "." in match[1] else f"3.{match[1][1:]}"
    return None
