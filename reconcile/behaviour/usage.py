"""Which of the project's operations reached a package in one recording, and how they ended."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from .recording import Event, Recording, Site, parse_events

MOCKS = ("mock", "pytest_mock", "asynctest")


class Spot(NamedTuple):
    """An operation, by what both the source and a recording say of it."""

    line: int
    kind: str
    """`call`, `read` or `import`."""
    name: str


class Reached(NamedTuple):
    """What an operation reached."""

    module: str
    path: str
    """The dotted name of the callee or attribute, whatever the project calls it."""
    receiver: str
    """The name of the class of the object that has it. Empty for a plain function."""
    is_own: bool
    """That class is the project's subclass of the package's."""


@dataclass
class Seen:
    """All that happened at one spot."""

    sites: set[Site] = field(default_factory=set)
    """A line may do the same twice."""
    scopes: set[str] = field(default_factory=set)
    reached: set[Reached] = field(default_factory=set)
    results: int = 0
    has_raised: bool = False


@dataclass
class FileUsage:
    """What ran of one file."""

    spots: defaultdict[Spot, Seen] = field(default_factory=lambda: defaultdict(Seen))
    lines: set[int] = field(default_factory=set)
    """Those with any event, also of the project's own functions."""

    def on(self, lines: Iterable[int], spot: Spot) -> Seen | None:
        """All that happened at such a spot on any of these lines."""
        found = list(filter(None, (self.spots.get(spot._replace(line=line)) for line in lines)))
        if not found[1:]:
            return next(iter(found), None)
        return Seen(
            {site for each in found for site in each.sites},
            {scope for each in found for scope in each.scopes},
            {reached for each in found for reached in each.reached},
            sum(each.results for each in found),
            any(each.has_raised for each in found),
        )


def usage_of(recording: Recording) -> dict[str, FileUsage]:
    """By file. What a mock answered is left out."""
    files: defaultdict[str, FileUsage] = defaultdict(FileUsage)
    for scope, text in recording.scopes.items():
        for written, times in Counter(text.splitlines()).items():
            for event in parse_events(written):
                site = event.site
                line = recording.lines.get(site.file, {}).get(site.line, site.line)
                files[site.file].lines.add(line)
                if name := _name_of(event):
                    seen = files[site.file].spots[Spot(line, site.kind, name)]
                    seen.sites.add(site)
                    seen.scopes.add(scope)
                    seen.reached.add(_reached(event))
                    seen.results += times * (event.kind == "result")
                    seen.has_raised |= event.kind == "raise"
    return dict(files)


def _name_of(event: Event) -> str:
    """Empty unless it is a call, a read or an import of something of a package's."""
    site = event.site
    if event.kind not in ("result", "raise") or site.kind not in ("call", "read", "import"):
        return ""
    is_stood_in = site.kind != "call" and "Mock" in _class_of(event.outcome)
    if is_stood_in or event.module.partition(".")[0] in MOCKS:
        return ""
    return event.path.rpartition(".")[2] if site.kind == "import" else site.name


def _reached(event: Event) -> Reached:
    subject = "*" if event.site.kind == "read" else "*self"
    value = event.inputs[0][1] if event.inputs and event.inputs[0][0] == subject else None
    path = event.own_path or event.path
    return Reached(event.module, path, _class_of(value), _tag_of(value) == "own")


def _tag_of(value: object) -> object:
    return value[0] if isinstance(value, list) and value else None


def _class_of(value: object) -> str:
    is_named = _tag_of(value) in ("object", "own")
    return str(value[1]) if is_named and isinstance(value, list) and value[1:] else ""
