"""The answers of `drift` and `reproduce`, as `--format json` prints them."""

from typing import Literal

from reconcile.changes.models import Change, NotChecked
from reconcile.symbols import Frozen

from ..findings.models import Finding
from ..listings.models import Listing

Relevance = Literal["asked for", "imported", "declared", "requested", "indirect"]


class Side(Frozen):
    label: str
    kind: str
    python: str | None
    packages: int
    unusable: tuple[str, ...]
    notes: tuple[str, ...]

    @classmethod
    def of(cls, listing: Listing) -> "Side":
        return cls(
            label=listing.label,
            kind=listing.kind,
            python=listing.python,
            packages=len(listing.pins),
            unusable=tuple(listing.unusable),
            notes=tuple(listing.notes),
        )


class Difference(Frozen):
    name: str
    a: str | None
    b: str | None
    relevance: Relevance
    key_differences: str | None = None
    """None where the two releases were not compared."""


class ProbeDifference(Frozen):
    package: str
    name: str
    a: str
    b: str


class PackageChange(Change):
    package: str


class Drift(Frozen):
    a: Side
    b: Side
    python_differs: bool
    packages: tuple[Difference, ...]
    """The likeliest cause first."""
    changes: tuple[PackageChange, ...] = ()
    not_checked: tuple[NotChecked, ...] = ()
    probes: tuple[ProbeDifference, ...] = ()
    findings: tuple[Finding, ...] = ()
    """The user's lines that work on one side only."""
    import_failures: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    pins: tuple[str, ...] = ()
    """What makes B match A, for the packages that matter most."""
    commands: tuple[str, ...] = ()
    """What makes A match B."""
    unanswered: bool = False

    @property
    def breaks(self) -> bool:
        severities = [change.severity for change in self.changes if not change.accepted]
        return bool(self.probes or self.import_failures) or "breaking" in (
            *severities,
            *(f.severity for f in self.findings),
        )


class Reproduction(Frozen):
    environment: Side
    folder: str
    python: str
    packages: dict[str, str]
    added: tuple[str, ...]
    """Dependencies that the listing left out."""
    mismatches: tuple[str, ...]
    activate: str
