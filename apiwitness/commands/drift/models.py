"""The answer of `drift`."""

from typing import Literal

from pydantic import Field

from reconcile.changes.models import Change, NotChecked
from reconcile.symbols import Frozen

from ...environments.specs import Side
from ...findings.errors.models import Cause, Unexplained
from ...findings.models import Standing, Unchecked, UpgradeFinding

Relevance = Literal["asked for", "imported", "declared", "requested", "indirect"]


class Difference(Frozen):
    """A package whose version is not the same in the two environments."""

    name: str
    a: str | None
    b: str | None
    relevance: Relevance
    key_differences: str | None = None
    """None where the two releases were not compared."""

    @property
    def is_used(self) -> bool:
        """Whether the user named it, or their code imports it."""
        return self.relevance in ("asked for", "imported")


class ProbeDifference(Frozen):
    """A probe whose result is not the same in the two environments."""

    package: str
    name: str
    a: str
    b: str


class PackageChange(Change):
    """A change, with the package that it is in."""

    package: str


class Drift(Frozen):
    """Why two environments behave differently."""

    a: Side
    b: Side
    python_differs: bool
    packages: tuple[Difference, ...]
    """The likeliest cause first."""
    changes: tuple[PackageChange, ...] = ()
    not_checked: tuple[NotChecked, ...] = ()
    """All that differs and was not checked, and then the parts of packages that did not import."""
    unchecked: tuple[Unchecked, ...] = Field(default=(), exclude=True)
    probes: tuple[ProbeDifference, ...] = ()
    findings: tuple[UpgradeFinding, ...] = ()
    """The user's lines that work on one side only."""
    import_failures: tuple[str, ...] = ()
    causes: tuple[Cause, ...] = ()
    """What explains the tracebacks in a side that is a log."""
    unexplained: tuple[Unexplained, ...] = ()
    notes: tuple[str, ...] = ()
    pins: tuple[str, ...] = ()
    """What makes B match A, for the packages that matter most."""
    commands: tuple[str, ...] = ()
    """What makes A match B."""
    unanswered: bool = False
    uses: int | None = None
    """How many of the user's uses were checked; None if no code there imports a package."""
    judged_by_code: tuple[str, ...] = Field(default=(), exclude=True)
    """The packages that the code imports, less those of `--for`."""

    def counts_changes_in(self, package: Difference) -> bool:
        """Where there is code to go by, a change counts only in a package that was asked for."""
        is_asked = package.relevance == "asked for" and package.name not in self.judged_by_code
        return self.uses is None or is_asked

    @property
    def breaks(self) -> bool:
        """Whether a probe, an import, a line or a change that counts differs for the worse."""
        counted = {d.name for d in self.packages if self.counts_changes_in(d)}
        severities = [c.severity for c in self.changes if c.package in counted and not c.accepted]
        return bool(self.probes or self.import_failures or self.causes) or "breaking" in (
            *severities,
            *(f.severity for f in self.findings),
        )

    @property
    def standing(self) -> Standing:
        """Wrong if something breaks between the two, and unknown if that could not be told."""
        return "wrong" if self.breaks else "unknown" if self.unanswered else "fine"
