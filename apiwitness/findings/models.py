"""The report, as `--format json` prints it."""

from collections.abc import Iterable
from datetime import datetime
from typing import Literal

from packaging.specifiers import SpecifierSet
from pydantic import Field

from reconcile.changes.models import Change, NotChecked
from reconcile.events import Event
from reconcile.overview import Disagreement, Gap
from reconcile.snapshot import Counts, Isolation, ProbeResult, State
from reconcile.symbols import Frozen
from reconcile.verdicts import Verdict

from ..analysis.models import Citation, Finding, Skipped, UnfollowedUse, Unreadable, UnrunUse, Uses
from ..manifests.config.models import FILE_NAME, Accepted
from ..snapshots.store.runs import CommandResult, Parameters

Standing = Literal["fine", "wrong", "unknown"]


class Unchecked(Frozen):
    """An entry of `not_checked`."""

    path: str
    """The package, name, file or test."""
    text: str
    """With the reason and the next step."""
    decisive: bool = False
    """It makes the verdict `unknown`."""
    places: tuple[tuple[str, int | None], ...] = ()
    """Files and lines."""


class Move(Frozen):
    """A package's version before and after; None on a side that lacks it."""

    name: str
    a: str | None
    b: str | None


class PackageUpgrade(Move):
    """What the upgrade means for a package that the code imports."""

    verdict: Verdict
    reason: str = ""
    uses: int = 0
    """How many uses of it were checked."""
    ran: int = 0
    """How many of those the tests were seen to run; without a command, the import."""
    unresolved: int = 0
    changed: bool = True
    """False if it stays as it is and was not checked. It then has no say in the verdict."""
    changelog: str | None = None
    homepage: str | None = None
    """From the new release's metadata, if fixes were looked for and a break is left."""


class UpgradeFinding(Finding):
    """A problem that the upgrade brings, with the package that it comes from."""

    package: str
    """Empty for a failure of the user's command, or where no one package is the cause."""
    fixed: bool = False
    fixable: bool = False
    """`--fix` repairs it. This is known only if fixes were looked for."""
    edit: Literal["certain", "proved"] | None = None
    """Whether the package's code vouches for the edit that repairs it, or a run of the tests."""
    proof: str | None = None
    """What was seen of that edit, in a sentence."""


class ReleaseReport(Frozen):
    """One release on one Python: its state, its verdict, and what changed in it."""

    version: str
    python: str | None
    state: State
    verdict: Verdict
    reason: str = ""
    """Why the verdict is not `compatible`."""
    tests: CommandResult | None = None
    """None without a command, or if the release could not be installed."""
    supported: bool | None = None
    error: str | None = None
    own_day: bool = False
    """The API was taken with the dependencies of the release's upload date."""
    digest: str | None = None
    isolation: Isolation | None = None
    no_sandbox: str = ""
    """Why bubblewrap was not used where the snapshot was taken, if the snapshot says."""
    events: int | None = None
    symbols: Counts = Counts()
    compared_with: str | None = None
    key_differences: str = ""
    changes: tuple[Change, ...] = ()
    not_checked: tuple[NotChecked, ...] = ()
    probes: dict[str, ProbeResult] = {}
    event_classes: tuple[Event, ...] = ()
    conflicts: tuple[Disagreement, ...] = ()
    unverified: tuple[Gap, ...] = ()
    explained: dict[str, int] = {}
    notes: tuple[str, ...] = ()
    transient: bool = False
    """The network, the machine or the command, not the release, kept it from being tried."""
    counts: bool = True
    """False on a Python that the release rules out, when it was tried on another."""


class ClaimReport(Frozen):
    """The releases on which a claim of the configuration holds."""

    claim: str
    first: str | None
    last: str | None
    present: tuple[str, ...]
    absent: tuple[str, ...]
    unknown: tuple[str, ...]


class CheckerGap(Frozen):
    """Releases on which the type checker could not run."""

    releases: tuple[str, ...]
    reason: str


class CheckerReport(Frozen):
    """What the type checker was run on."""

    name: str
    """With its version."""
    ran_on: tuple[str, ...] = ()
    """These may include the project's own release, or an earlier one, as a contrast."""
    gaps: tuple[CheckerGap, ...] = ()


class Bounds(Frozen):
    """A declared range that holds incompatible releases."""

    declared: str
    wrong: tuple[str, ...]
    """Any of lower, upper and inner."""
    specifier: str | None
    """What to declare instead; None if no release in the range is compatible."""


class News(Frozen):
    """One thing that is new since the last run."""

    kind: Literal[
        "new-release",
        "yanked",
        "restored",
        "broken",
        "mended",
        "changed",
        "window",
        "parameters",
        "not-tried",
    ]
    """`broken` and `mended` are a dependency's doing; `changed` may be something else's."""
    version: str | None = None
    python: str | None = None
    verdict: Verdict | None = None
    message: str


class RunReport(Frozen):
    """When a run was made, and what it was asked."""

    time: datetime
    previous: datetime | None
    """The run that the news goes back to."""
    parameters: Parameters
    built: tuple[str, ...]
    """The releases whose stored snapshot would not do."""


class PackageReport(Frozen):
    """All that was found of one package."""

    name: str
    requirement: str
    supports: str | None
    window: str | None
    news: tuple[News, ...] = ()
    run: RunReport | None = None
    asked: bool
    """Whether anything more than importing was asked of the releases."""
    releases: tuple[ReleaseReport, ...]
    findings: tuple[Finding, ...] = ()
    claims: tuple[ClaimReport, ...] = ()
    stale: tuple[Accepted, ...] = ()
    uses: Uses | None = None
    checker: CheckerReport | None = None
    """None if it was turned off, or the code does not import the package."""
    unfollowed: tuple[UnfollowedUse, ...] = ()
    """Empty unless they were asked for."""
    not_run: tuple[UnrunUse, ...] = ()
    """The uses that were not seen to run, the likeliest to break first; none if nothing ran."""
    unreadable: tuple[Unreadable, ...] = ()
    skipped: tuple[Skipped, ...] = ()
    citations: tuple[Citation, ...] = ()
    citations_looked_at: tuple[str, ...] = ()
    bounds: Bounds | None = None
    untried: tuple[str, ...] = ()
    """Releases in the range that sampling passed over."""
    searched_from: str | None = None
    """Where a bare check's search started, if earlier releases lack wheels or are too old."""
    unchecked: tuple[Unchecked, ...] = Field(default=(), exclude=True)

    def with_doubts_counted(self) -> "PackageReport":
        """The report, with `uses.doubts` taken from its findings."""
        risky = (f for f in self.findings if f.severity == "risky" and f.kind != "deprecated")
        doubts = len({(finding.file, finding.line) for finding in risky})
        uses = self.uses and self.uses.model_copy(update={"doubts": doubts})
        return self.model_copy(update={"uses": uses})

    @property
    def versions(self) -> list[str]:
        """The releases that were tried, each once, however many Pythons it was tried on."""
        return list(dict.fromkeys(release.version for release in self.releases))

    @property
    def standing(self) -> Standing:
        """How the supported releases fare. It is unknown if any release could not be tried."""
        verdicts = {
            release.verdict for release in self.releases if release.supported and release.counts
        }
        if "incompatible" in verdicts:
            return "wrong"
        return (
            "unknown"
            if "unknown" in verdicts or any(release.transient for release in self.releases)
            else "fine"
        )


class MarkedTable(Frozen):
    """What became of the table in the user's own Markdown file."""

    file: str
    result: Literal["up to date", "updated", "stale", "left alone"]
    """It is left alone when a release could not be tried."""


class Report(Frozen):
    """The answer of `run` and of `check`."""

    packages: tuple[PackageReport, ...]
    not_checked: tuple[str, ...] = ()
    """All that was not checked, each with the reason and the next step."""
    unchecked: tuple[Unchecked, ...] = Field(default=(), exclude=True)
    command: str | None = Field(default=None, exclude=True)
    """The user's, if it was run."""
    table: MarkedTable | None = Field(default=None, exclude=True)
    project_file: str = Field(default="pyproject.toml", exclude=True)
    """The file that stands for the whole project, in a format that needs one for each finding."""
    config_file: str = Field(default=FILE_NAME, exclude=True)
    named_documents: tuple[str, ...] = Field(default=(), exclude=True)
    """Those that the user asked for by name."""
    details: bool = Field(default=False, exclude=True)
    """Its text has every finding and release, not one screen."""

    @classmethod
    def of(cls, packages: Iterable[PackageReport], unread: Iterable[str] = ()) -> "Report":
        """The report on packages. `unread` are declarations that could not be read or followed."""
        packages = tuple(packages)
        entries = [entry for package in packages for entry in package.unchecked]
        entries += (Unchecked(path="dependencies", text=text) for text in unread)
        # Of entries that several packages share, the decisive one stays.
        by_text = {entry.text: entry for entry in sorted(entries, key=lambda e: e.decisive)}
        unchecked = tuple(sorted(by_text.values(), key=lambda entry: not entry.decisive))
        texts = tuple(entry.text for entry in unchecked)
        return cls(packages=packages, not_checked=texts, unchecked=unchecked)

    @property
    def standing(self) -> Standing:
        """The worst of the packages' standings, and wrong if a checked table is stale."""
        standings = {package.standing for package in self.packages}
        if self.table and self.table.result == "stale":
            return "wrong"
        return "wrong" if "wrong" in standings else "unknown" if "unknown" in standings else "fine"


def is_supported(version: str, supports: str | None) -> bool | None:
    """Whether a release is in the supported range; None if there is no such range."""
    return None if supports is None else SpecifierSet(supports).contains(version, prereleases=True)
