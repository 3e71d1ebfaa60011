"""An environment, as a list of pinned packages."""

from dataclasses import dataclass, field

from packaging.markers import InvalidMarker, Marker
from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

from reconcile.versions import minor_of

from ..render.words import shorten
from ..support.redaction import without_urls


@dataclass
class Listing:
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
    unusable: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def pin(self, name: str, version: str) -> None:
        try:
            self.pins[canonicalize_name(name.strip(), validate=True)] = str(Version(version))
        except (InvalidVersion, ValueError):
            self.set_aside(f"{name} {version}", "not a package and its version")

    def set_aside(self, what: str, why: str) -> None:
        self.unusable.append(f"{shorten(without_urls(what), 200)}: {why}")


def applies(marker: object, python: str) -> bool:
    """On this platform, under that Python."""
    if not marker:
        return True
    parts = python.split(".")
    environment = {
        "python_version": minor_of(python),
        "python_full_version": ".".join([*parts, "0"][:3]),
    }
    try:
        return Marker(str(marker)).evaluate({**environment, "extra": ""})
    except (InvalidMarker, KeyError, ValueError):  # one about a lock's own extras or groups
        return True
