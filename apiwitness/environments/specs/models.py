"""An environment, as a list of pinned packages."""

from dataclasses import dataclass, field

from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

from ...manifests.origins import Origins, Unfollowed
from ...support.redaction import without_urls
from ...support.words import shorten

LOG = "a CI log"
EDITABLE = Unfollowed("an editable install")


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
    unusable: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    origins: Origins = field(default_factory=Origins)
    """Where it says that its packages came from. The public index is no origin."""
    requires_python: str | None = None
    """The Pythons that a lock file was made for."""

    def pin(self, name: str, version: str) -> None:
        """Add a package at a version."""
        try:
            self.pins[canonicalize_name(name.strip(), validate=True)] = str(Version(version))
        except (InvalidVersion, ValueError):
            self.set_aside(f"{name} {version}", "not a package and its version")

    def set_aside(self, what: str, why: str) -> None:
        """Name something that cannot be used, for the report."""
        self.unusable.append(f"{shorten(without_urls(what[:2000]), 200)}: {why}")

    def unfollow(self, name: str, version: str | None, origin: Unfollowed) -> None:
        """Set a package aside, and keep it from being looked up as another's dependency."""
        canonical = canonicalize_name(name.strip())
        self.pins.pop(canonical, None)
        if not isinstance(self.origins.by_package.get(canonical), Unfollowed):
            self.set_aside(f"{name} {version or ''}".strip(), origin.why)
        self.origins.by_package[canonical] = origin
