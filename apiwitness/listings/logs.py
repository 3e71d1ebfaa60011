"""Find the installs of pip and uv in a raw CI log."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field

from packaging.utils import canonicalize_name

from ..render.words import count, listing
from ..support.redaction import ESCAPE
from .models import Listing

NAME = r"[A-Za-z0-9][\w.-]*"
# What CI systems and `docker build` put before each line.
PREFIX = re.compile(
    r"^(?:[^\t]*\t[^\t]*\t)?\ufeff?"
    r"(?:\[?(?:\d{4}-\d\d-\d\d[T ])?\d\d:\d\d:\d\d[\d.,]*Z?\]?(?: \d\d[OE]\+?)? ?|#\d+ [\d.]+ )*"
)
PIP_DONE = re.compile(r"Successfully installed (.+)")
PIP_HAS = re.compile(rf"Requirement already satisfied: ({NAME}).* \((\d[^()\s]*)\)\s*$")
PIP_ASKED = re.compile(
    rf"(?:Collecting|Requirement already satisfied:) ({NAME})(?!.*\(from (?!-r ))"
)
PIP_LOCAL = re.compile(rf"Building editable for ({NAME})|Collecting ({NAME}) ?@ ")
UV_BEGINS = re.compile(r"\bInstalled \d+ packages? in ")
UV_ADDED = re.compile(rf"(?:^|\s)[+~] ({NAME})(?:==(\d\S*)( \(from .*)?| @ .*)\s*$")
PYTHONS = [
    re.compile(pattern)
    for pattern in (
        r"(?:Using (?:CPython|Python)|set up CPython \(|-- Python|^Python) ?(3\.\d+\.\d+)",
        r"[/\\]Python[/\\](3\.\d+\.\d+)[/\\]",
        r"python(3\.\d+)[/\\]site-packages",
        r"-cp(3\d+)-cp3\d+-",
    )
]
SIGNS = re.compile(
    r"Successfully installed |Requirement already satisfied: "
    r"|\bInstalled \d+ packages? in |^\W*\+ [\w.-]+==\d",
    re.MULTILINE,
)


@dataclass
class _Install:
    line: int
    found: Listing = field(default_factory=lambda: Listing("a CI log", complete=False))
    local: set[str] = field(default_factory=set)


def read_log(text: str, wanted: Collection[str]) -> Listing | None:
    """Of several installs, take the last that has a wanted package, else the largest."""
    text = ESCAPE.sub("", text)
    if not SIGNS.search(text):
        return None
    lines = [PREFIX.sub("", line[:100_000]) for line in text.split("\n")]
    installs = [install for install in _installs(lines) if install.found.pins]
    if not installs:
        return None
    having = [install for install in installs if install.found.pins.keys() & set(wanted)]
    taken = (
        having[-1]
        if having
        else max(reversed(installs), key=lambda install: len(install.found.pins))
    )
    found = taken.found
    found.python = _python(lines[: taken.line], lines[taken.line :])
    if len(installs) > 1:
        why = (
            f"the last that has {listing(sorted(found.pins.keys() & set(wanted)))}"
            if having
            else "the largest"
        )
        found.notes.append(
            f"It holds {len(installs)} installs. The one at line {taken.line} was taken, "
            f"with {count(len(found.pins), 'package')}: {why}."
        )
    for later in installs[installs.index(taken) + 1 :]:
        moved = [
            f"{name} {version}"
            for name, version in later.found.pins.items()
            if found.pins.get(name, version) != version
        ]
        if moved:
            found.notes.append(
                f"The install at line {later.line} has {listing(moved, 5)}. "
                "If that is the same environment, give its `pip freeze` instead."
            )
    return found


def _installs(lines: list[str]) -> list[_Install]:
    installs = [_Install(1)]

    def begin(number: int) -> None:
        if installs[-1].found.pins:
            installs.append(_Install(number))

    for number, line in enumerate(lines, 1):
        if UV_BEGINS.search(line) or re.search(r"\bpip3? install ", line[:300]):
            begin(number)
        current = installs[-1]
        if asked := PIP_ASKED.search(line):
            current.found.requested.add(canonicalize_name(asked[1]))
        if local := PIP_LOCAL.search(line):
            current.local.add(canonicalize_name(local[1] or local[2]))
        if done := PIP_DONE.search(line):
            current.line = number
            for name, _, version in (word.rpartition("-") for word in done[1].split()):
                _add(current, name, version, canonicalize_name(name) in current.local)
            begin(number)
        elif match := PIP_HAS.search(line) or UV_ADDED.search(line):
            current.line = current.line if current.found.pins else number
            _add(
                current,
                match[1],
                match[2] or "",
                match.re is UV_ADDED and (bool(match[3]) or not match[2]),
            )
    return installs


def _add(install: _Install, name: str, version: str, is_local: bool) -> None:
    if is_local:
        install.found.set_aside(f"{name} {version}".strip(), "installed from a folder or a URL")
    else:
        install.found.pin(name, version)


def _python(before: list[str], after: list[str]) -> str | None:
    """The nearest mention, of the most exact kind that there is."""
    nearby = [line for line in (*reversed(before), *after) if "ython" in line or "-cp3" in line]
    for pattern in PYTHONS:
        for line in nearby:
            if match := pattern.search(line):
                return match[1] if "." in match[1] else f"3.{match[1][1:]}"
    return None
