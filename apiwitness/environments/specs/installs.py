"""Follow a log line by line, and gather what each run of pip, uv, Poetry, PDM or tox installed."""

import functools
import os
import re
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from pathlib import Path

from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

from ...manifests.origins import FROM_FOLDER, OWN_PROJECT, Unfollowed, anchored
from ...manifests.references import NAMED, direct_reference, origin_of
from ...manifests.requirement_files import pip_origins
from ...support.errors import InputError
from .models import LOG, EnvironmentSpec

NAME = r"[A-Za-z0-9][\w.-]{0,200}+"
VERSION = r"\d[\w.!+-]*+"
ELSEWHERE = Unfollowed("installed from a folder or a URL")
MASKED = re.compile(r"(?<=://)[^/\s]*@")
LONGEST_WRAP = 8

# A file or a pin, by which another line of the log vouches for a version.
MENTION = re.compile(
    r"(?<![\w.-])([A-Za-z][\w.-]{0,80}?)(?:-|==)(\d[\w.+!]*?)(?:-|\.tar|\.zip|\s|$)"
)
FRAGMENT = re.compile(r"[\d.+]|(a|b|c|rc|post|dev|-)\d")


@dataclass
class Install:
    """One run of an installer."""

    line: int
    found: EnvironmentSpec = field(default_factory=lambda: EnvironmentSpec(LOG, complete=False))
    collected: set[str] = field(default_factory=set)
    """The names that pip says it looked up."""
    built: set[str] = field(default_factory=set)
    announced: list[str] = field(default_factory=list)
    has_unnamed: bool = False
    """pip was given a folder or a URL, and did not say which package that is."""
    indexes: list[str] = field(default_factory=list)
    links: list[str] = field(default_factory=list)


def find_installs(lines: list[str], path: Path, own: Collection[str]) -> list[Install]:
    """Every install that has a package, in order."""
    log = _Log(lines, path, own)
    while log.at < len(lines):
        line = lines[log.at]
        for word, pattern, handle in RULES if line else ():
            if word in line and (match := pattern.search(line)):
                handle(log, match)
                break
        log.at += 1
    for install in log.installs:
        main, *extra = install.indexes or [""]
        searched = pip_origins(main or None, extra, install.links, no_index=False)
        install.found.origins = install.found.origins.over(searched)
    return [install for install in log.installs if install.found.pins or install.found.unusable]


class _Log:
    """The state of the reading. Each method handles one kind of line."""

    def __init__(self, lines: list[str], path: Path, own: Collection[str]) -> None:
        self.lines, self.path, self.at = lines, path, 0
        self.installs = [Install(1)]
        self.unwrapper = Unwrapper(lines, path)
        # These stay known for later steps, which show them as already satisfied.
        self.local: dict[str, Unfollowed] = dict.fromkeys(own, OWN_PROJECT)

    @property
    def current(self) -> Install:
        return self.installs[-1]

    def begin(self, match: re.Match[str] | None = None) -> None:
        if not (self.current.found.pins or self.current.found.unusable):
            self.installs.pop()
        self.installs.append(Install(self.at + 1))

    def add(self, name: str, version: str, origin: Unfollowed | None = None) -> None:
        found = self.current.found
        if not (found.pins or found.unusable):
            self.current.line = self.at + 1
        if origin:
            self.local[canonicalize_name(name)] = origin
            found.unfollow(name, version, origin)
        else:
            found.pin(name, version)

    def add_unless_local(self, name: str, version: str) -> None:
        """For a line that does not say where the package came from."""
        self.add(name, version, self.local.get(canonicalize_name(name)))

    def unwrapped(self, match: re.Match[str], gap: str, joint: str) -> list[str]:
        words, further = self.unwrapper.words(self.at, match["list"], gap, joint)
        self.at += further
        return words

    def pip_looks(self, match: re.Match[str]) -> None:
        places = [MASKED.sub("", place.strip()) for place in match[2].split(",") if place.strip()]
        places = [anchored(place, self.path.parent) for place in places]
        places = [place for place in places if "://" in place or os.path.isdir(place)]
        (self.current.indexes if match[1] == "indexes" else self.current.links).extend(places)

    def pip_fetches(self, match: re.Match[str]) -> None:
        what, _, parent = match[2].partition(" (from ")
        reference = direct_reference(what, self.path.parent)
        name = reference.name if reference else re.split(r"[^\w.-]", what)[0]
        if reference is None and match[1] == "Collecting":
            self._looked_up(canonicalize_name(name or ""), parent)
        elif name and self._is_found_file(what):
            self._looked_up(name, parent)
        elif name and reference and (match[1] == "Collecting" or what.endswith(".whl")):
            self.local[name] = reference.origin
            self.current.has_unnamed |= not (NAMED.match(what) or what.endswith(".whl"))
        else:
            self.current.has_unnamed |= reference is not None or match[1] == "Processing"

    def _is_found_file(self, place: str) -> bool:
        """Whether pip took the file from its cache, or a folder of links that is still here."""
        folder = os.path.dirname(anchored(place, self.path.parent))
        return "/pip/wheels/" in place or folder in self.current.links

    def _looked_up(self, name: str, parent: str) -> None:
        self.current.collected.add(name)
        self.local.pop(name, None)
        if not parent or parent.startswith("-r "):
            self.current.found.requested.add(name)

    def pip_builds(self, match: re.Match[str]) -> None:
        self.current.built.add(canonicalize_name(match[2]))
        if match[1] == "editable" or "develop" in match[0]:
            self.local[canonicalize_name(match[2])] = FROM_FOLDER

    def pip_has(self, match: re.Match[str]) -> None:
        text = match.string
        for further in self.lines[self.at + 1 : self.at + LONGEST_WRAP]:
            if SATISFIED.search(text[-300:]) or not further or further.startswith(PIP_WORDS):
                break
            text += further
        if version := SATISFIED.search(text[-300:]):
            self.add_unless_local(match[1], version[1])
            if not re.search(r"\(from (?!-r )", text):
                self.current.found.requested.add(canonicalize_name(match[1]))

    def pip_announces(self, match: re.Match[str]) -> None:
        self.current.announced = re.findall(rf"(?<!\S)({NAME}),", match[1])

    def pip_is_done(self, match: re.Match[str]) -> None:
        install, number = self.current, self.at + 1
        pairs = [word.rpartition("-") for word in self.unwrapped(match, " ", "-")]
        names = {str(canonicalize_name(name)) for name, _, _ in pairs}
        if install.has_unnamed:
            # A folder is always built. If the log shows no build, any of them may be the one.
            suspects = {name for name in names - install.collected if name not in self.local}
            is_explained = any(name in self.local for name in names & install.built)
            if suspects & install.built or not is_explained:
                self.local |= dict.fromkeys(suspects & install.built or suspects, ELSEWHERE)
        for name, _, version in pairs:
            self.add_unless_local(name or version, version if name else "")
        for name in install.announced:
            if canonicalize_name(name) not in names:
                install.found.leave_out(name, None, "the log is cut off before its version")
        install.line = number
        self.begin()

    def uv_adds(self, match: re.Match[str]) -> None:
        place = match["place"] or match["url"]
        self.add(match[1], match[2] or "", origin_of(place, self.path.parent) if place else None)

    def poetry_adds(self, match: re.Match[str]) -> None:
        """It writes a repository's revision, a path or a URL after the version."""
        version, _, place = match[2].rpartition(" -> ")[2].partition(" ")
        why = match[3].lower()
        if "failed" in why or "cancelled" in why or ("skipped" in why and "already" not in why):
            self.current.found.pins.pop(canonicalize_name(match[1]), None)
        else:
            self.add(match[1], version, ELSEWHERE if place else None)

    def installs_itself(self, match: re.Match[str]) -> None:
        self.add(match[1], match[2] or "", OWN_PROJECT)

    def pdm_adds(self, match: re.Match[str]) -> None:
        if "://" in match[2]:
            self.add(match[1], "", origin_of(match[2], self.path.parent))
        else:
            self.add_unless_local(match[1], match[2])

    def tox_packages(self, match: re.Match[str]) -> None:
        reference = direct_reference(match[1].split()[-1], self.path.parent)
        if reference and reference.name:
            self.local[reference.name] = OWN_PROJECT

    def tox_lists(self, match: re.Match[str]) -> None:
        self.begin()
        number = self.at + 1
        for word in self.unwrapped(match, ",", "=="):
            if editable := re.match(rf"# Editable .*\(({NAME})==", word):
                self.add(editable[1], "", FROM_FOLDER)
            elif reference := direct_reference(word, self.path.parent):
                if reference.name:
                    self.add(reference.name, "", reference.origin)
            elif not word.startswith("#"):
                name, _, version = word.partition("==")
                self.add_unless_local(name, version)
        if python := re.search(r"(?:^|-)(?:py|cpython)?3\.?(\d{1,2})(?:-|$)", match["env"]):
            self.current.found.python = f"3.{python[1]}"
        self.current.line = number
        self.begin()


SATISFIED = re.compile(rf" ?\(({VERSION})\)\s*+$")
PIP_WORDS = ("Requirement ", "Collecting ", "Installing ", "Successfully ", "  ")
Handler = Callable[[_Log, re.Match[str]], None]
_RULES: list[tuple[str, str, Handler]] = [
    ("Successfully installed", r"Successfully installed(?P<list>(?: .*)?)$", _Log.pip_is_done),
    ("already satisfied", rf"Requirement already satisfied[\w -]{{0,30}}: ({NAME})", _Log.pip_has),
    ("Looking in ", r"Looking in (indexes|links): (.*)", _Log.pip_looks),
    ("Installing collected", r"Installing collected packages:(.*)", _Log.pip_announces),
    ("Building ", rf"Building (wheel|editable) for ({NAME})", _Log.pip_builds),
    ("setup.py", rf"Running setup\.py (install|develop) for ({NAME})", _Log.pip_builds),
    ("Collecting ", r"(Collecting) (.*)", _Log.pip_fetches),
    ("Processing ", r"(Processing) ((?:[./\\~]|\w:|\S*\.whl).*)", _Log.pip_fetches),
    ("Obtaining ", r"(Obtaining) ((?!dependency ).*)", _Log.pip_fetches),
    (
        "current project",
        rf"Installing the current project: ({NAME}) \(({VERSION})",
        _Log.installs_itself,
    ),
    (
        " (",
        rf"[-•*] (?:Installing|Updating|Downgrading) ({NAME}) \((\d[^)]{{0,999}}+)\)(.*)",
        _Log.poetry_adds,
    ),
    (
        " successful",
        rf"(?:Install|Update) ({NAME})(?:\[\S*\])? (?:\S++ -> )?(\S++) successful",
        _Log.pdm_adds,
    ),
    ("inst", r"^\S++ (?:inst(?:-nodeps)?:|install_package>) (\S.*)", _Log.tox_packages),
    (
        ": ",
        rf"^\s*+(?P<env>{NAME})(?: installed)?: "
        rf"(?P<list>(?:{NAME}(?:==\d| @ )|-e |# Editable ).*)",
        _Log.tox_lists,
    ),
    (" in ", r"\bInstalled \d++ packages? in ", _Log.begin),
    ("Package operations: ", r"Package operations: \d", _Log.begin),
    ("Synchronizing", r"Synchronizing working set", _Log.begin),
    (" install ", r"\bpip3? install ", _Log.begin),
    (
        " ",
        rf"(?:^|\s)[+~] ({NAME})"
        rf"(?:==({VERSION})(?: \(from (?P<place>\S++))?| @ (?P<url>\S++))\s*+$",
        _Log.uv_adds,
    ),
]
# The first rule that fits a line handles it. The word only saves trying the pattern.
RULES = [(word, re.compile(pattern), handle) for word, pattern, handle in _RULES]


@dataclass
class Unwrapper:
    """Joins a list of packages that a terminal or a viewer broke over several lines."""

    lines: list[str]
    path: Path

    def words(self, at: int, text: str, gap: str, joint: str) -> tuple[list[str], int]:
        """The list that `text` begins on line `at`, and how many further lines it takes.

        `gap` stands between two packages, and `joint` between a name and its version.
        """

        def split(line: str) -> list[str]:
            return [word.strip() for word in line.split(gap) if word.strip()]

        def is_pin(word: str) -> bool:
            return _pin(word, joint) is not None

        words, end = split(text), at
        while end + 1 < len(self.lines) and (more := split(self.lines[end + 1])):
            line, following = self.lines[end].strip(), self.lines[end + 1].strip()
            is_full = len(following) + 2 >= len(line)  # so its own last word may be cut
            rest = more[1 : -1 if is_full else None]
            if not all(map(is_pin, rest)):
                break
            last = words[-1] if words else ""
            is_cut = bool(last) and not (line.endswith(gap) or following.startswith(gap))
            if (
                is_cut
                and not is_pin(last)
                and (is_pin(last + more[0]) or (is_full and not more[1:]))
            ):
                words[-1:] = [last + more[0], *more[1:]]
            elif is_pin(more[0]) and (rest or len(line) + len(more[0]) + 1 >= self._width):
                words += more
            elif is_cut and not is_pin(more[0]) and is_pin(last + more[0]):
                if not rest and not self._continues(last, more[0], joint, end + 1):
                    break
                words[-1:] = [last + more[0], *more[1:]]
            else:
                break
            end += 1
        return words, end - at

    def _continues(self, word: str, fragment: str, joint: str, number: int) -> bool:
        """Whether a lone `6.0` is the end of `six-1.1`, or some command's output."""
        if _pin(word + fragment, joint) in self._mentions:
            return True
        if _pin(word, joint) in self._mentions or not ("+" in word or FRAGMENT.match(fragment)):
            return False
        raise InputError(
            f"{self.path}, line {number}: the log seems to be wrapped, so {word} may be cut from "
            f"{word}{fragment}. Join the two lines, or give the raw log or a `pip freeze`."
        )

    @functools.cached_property
    def _width(self) -> int:
        return max(len(line.strip()) for line in self.lines)

    @functools.cached_property
    def _mentions(self) -> set[tuple[str, Version] | None]:
        telling = (
            line[:500]
            for line in self.lines
            if line.lstrip().startswith(("Downloading", "Using cached", "Collecting", "Created"))
        )
        found = (f"{m[1]}-{m[2]}" for line in telling for m in MENTION.finditer(line))
        return {_pin(word, "-") for word in found} - {None}


def _pin(word: str, joint: str) -> tuple[str, Version] | None:
    name, _, version = word.rpartition(joint)
    try:
        return canonicalize_name(name, validate=True), Version(version)
    except (InvalidVersion, ValueError):
        return None
