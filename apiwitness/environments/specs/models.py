"""An environment as a list of pinned packages, and whatever could not be pinned."""

import contextlib
from dataclasses import dataclass, field
from typing import Literal
from urllib.parse import unquote, urlsplit

from packaging.utils import canonicalize_name, parse_wheel_filename
from packaging.version import InvalidVersion, Version

from reconcile.symbols import Frozen

from ...manifests.origins import Origins, Unfollowed
from ...support.redaction import without_urls
from ...support.words import code, count, shorten

LOG = "a CI log"
DECLARED = "the project's requirements"
EDITABLE = Unfollowed("an editable install")

Cause = Literal["source", "unreadable", "option", "optional", "conflict", "library"]
"""- source: it comes from a repository, a URL, a folder or a private conda channel
- unreadable: the line or the version makes no sense
- option: a line that names no package, such as `--pre`
- optional: it is in a group that is not installed by default
- conflict: it is in an extra or a file that cannot be installed together with the chosen one
- library: a conda package that is not for Python
"""


@dataclass(frozen=True)
class LeftOut:
    """Something that an environment has, and that its spec does not pin."""

    cause: Cause
    reason: str
    name: str | None = None
    """The package's canonical name, if it is known."""
    version: str | None = None
    origin: Unfollowed | None = None
    text: str = ""
    """The line, or the requirement, as it is written."""
    place: str = ""
    """The file and line of `text`."""

    @property
    def location(self) -> str:
        """Its URL with the revision, or its path. It may hold credentials."""
        return self.origin.location if self.origin else ""

    def __str__(self) -> str:
        what = self.text or f"{self.name} {self.version or ''}".strip()
        what = f"{self.place}, {what}" if self.place else what
        return f"{shorten(without_urls(what[:2000]), 200)}: {self.reason}"


@dataclass
class EnvironmentSpec:
    """The packages of an environment, and what else its file or folder tells of it."""

    kind: str
    """What it was read as, in words."""
    label: str = ""
    python: str | None = None
    pins: dict[str, str] = field(default_factory=dict)
    hashes: dict[str, set[str]] = field(default_factory=dict)
    requested: set[str] = field(default_factory=set)
    """Asked for by name, rather than pulled in by something else."""
    open_requirements: list[str] = field(default_factory=list)
    """Lines that give a range, and have yet to be resolved."""
    with_extras: list[str] = field(default_factory=list)
    """Pinned lines whose extras bring more packages."""
    constraints: list[str] = field(default_factory=list)
    complete: bool = True
    """False where packages may be missing that an installer would add."""
    left_out: list[LeftOut] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    origins: Origins = field(default_factory=Origins)
    """Where it says that its packages came from. The public index is no origin."""
    requires_python: str | None = None
    """The Pythons that a lock file was made for."""

    @property
    def unusable(self) -> list[str]:
        """What a report lists line by line. The other causes come in bulk, and have a note."""
        listed = ("source", "unreadable", "option")
        return [str(entry) for entry in self.left_out if entry.cause in listed]

    def pin(self, name: str, version: str) -> None:
        """Add a package at a version."""
        try:
            self.pins[canonicalize_name(name.strip(), validate=True)] = str(Version(version))
        except InvalidVersion:
            self.leave_out(name, version, "not a package and its version")
        except ValueError:
            self.leave_out_line(f"{name} {version}", "not a package and its version")

    def leave_out(
        self, name: str, version: str | None, reason: str, cause: Cause = "unreadable"
    ) -> None:
        """Record a package that cannot be pinned."""
        self.left_out.append(LeftOut(cause, reason, canonicalize_name(name.strip()), version))

    def leave_out_line(self, text: str, reason: str, place: str = "") -> None:
        """Record a line in which no package can be made out."""
        self.left_out.append(LeftOut("unreadable", reason, text=text, place=place))

    def unfollow(
        self, name: str, version: str | None, origin: Unfollowed, text: str = "", place: str = ""
    ) -> None:
        """Leave a package out, and keep it from being looked up as another's dependency."""
        name = canonicalize_name(name.strip())
        self.pins.pop(name, None)
        self.origins.by_package[name] = origin
        version = version or _wheel_version(origin.location)
        self.left_out = [e for e in self.left_out if (e.name, e.cause) != (name, "source")]
        self.left_out.append(LeftOut("source", origin.why, name, version, origin, text, place))

    def take_optional(self) -> None:
        """Pin the packages of optional groups too, since tests and docs import them."""
        optional = [entry for entry in self.left_out if entry.cause == "optional"]
        self.left_out = [entry for entry in self.left_out if entry.cause != "optional"]
        for entry in optional:
            origin = entry.origin or self.origins.of(entry.name or "")
            if entry.name and isinstance(origin, Unfollowed):
                self.unfollow(entry.name, entry.version, origin)
            elif entry.name:
                self.pin(entry.name, entry.version or "")

    def version_of(self, name: str) -> str | None:
        """A package's version, also where it is known of one that does not come from an index."""
        direct = (e.version for e in self.left_out if (e.name, e.cause) == (name, "source"))
        return self.pins.get(name) or next(direct, None)


def _wheel_version(location: str) -> str | None:
    with contextlib.suppress(ValueError):
        file = unquote(urlsplit(location.replace("\\", "/")).path).rpartition("/")[2]
        return str(parse_wheel_filename(file)[1])
    return None


class Side(Frozen):
    """An environment that a command was given, as it was read."""

    label: str
    kind: str
    python: str | None
    packages: int
    unusable: tuple[str, ...]
    notes: tuple[str, ...]

    @classmethod
    def of(cls, spec: EnvironmentSpec) -> "Side":
        """The summary of a spec."""
        return cls(
            label=spec.label,
            kind=spec.kind,
            python=spec.python,
            packages=len(spec.pins),
            unusable=tuple(spec.unusable),
            notes=tuple(spec.notes),
        )


def about(side: Side) -> str:
    """The environment in one line."""
    python = f" on Python {side.python}" if side.python else ""
    return f"{code(side.label)}, {side.kind}: {count(side.packages, 'package')}{python}."


def side_notes(name: str, side: Side) -> list[str]:
    """What was noticed in reading it, and what was left out."""
    prefix = f"{name}: " if name else ""
    return [
        prefix + note for note in (*side.notes, *(f"Left out: {line}." for line in side.unusable))
    ]


def truly_requested(spec: EnvironmentSpec) -> set[str]:
    """The packages asked for by name. A lock or a freeze asks for all, which says nothing."""
    return spec.requested if len(spec.requested) < len(spec.pins) or len(spec.pins) == 1 else set()
