"""The types that `Project` takes, returns and raises."""

from reconcile.changes.models import Change, NotChecked
from reconcile.events import Event
from reconcile.overview import Disagreement, Gap
from reconcile.snapshot import Counts, ProbeResult

from .bisect.models import Bisection, Culprit
from .clean.models import Area, Cleaned
from .config.models import Accepted, Limits
from .diff.models import ComparedRelease, Diff
from .drift.models import Difference, Drift, PackageChange, ProbeDifference
from .errors import ApiwitnessError, CouldNotFindOut, InputError
from .explain.models import Cause, Dependent, Explanation, Unexplained
from .findings.models import (
    Bounds,
    CheckerGap,
    CheckerReport,
    Citation,
    ClaimReport,
    Finding,
    MarkedTable,
    News,
    PackageReport,
    ReleaseReport,
    Replacement,
    Report,
    RunReport,
    Skipped,
    Suggestion,
    UnfollowedUse,
    Unreadable,
    Uses,
)
from .init.models import Initialized, Written
from .listings import Side
from .lookup.answers import (
    ChangeEntry,
    Entry,
    EventEntry,
    Events,
    Example,
    Examples,
    Found,
    History,
    Missing,
    ParameterEntry,
    Results,
    Shown,
    Summary,
)
from .progress import Progress
from .publish.models import Publication, PublishedPackage
from .reproduce.models import Reproduction
from .store.runs import Parameters
from .upgrade.models import CommandRuns, Fixes, Move, PackageUpgrade, UpgradeFinding, UpgradeReport
from .verify.models import Mismatch, Rebuilt, Verification

__all__ = [
    "Accepted",
    "ApiwitnessError",
    "Area",
    "Bisection",
    "Bounds",
    "Cause",
    "Change",
    "ChangeEntry",
    "CheckerGap",
    "CheckerReport",
    "Citation",
    "ClaimReport",
    "Cleaned",
    "CommandRuns",
    "ComparedRelease",
    "CouldNotFindOut",
    "Counts",
    "Culprit",
    "Dependent",
    "Diff",
    "Difference",
    "Disagreement",
    "Drift",
    "Entry",
    "Event",
    "EventEntry",
    "Events",
    "Example",
    "Examples",
    "Explanation",
    "Finding",
    "Fixes",
    "Found",
    "Gap",
    "History",
    "Initialized",
    "InputError",
    "Limits",
    "MarkedTable",
    "Mismatch",
    "Missing",
    "Move",
    "News",
    "NotChecked",
    "PackageChange",
    "PackageReport",
    "PackageUpgrade",
    "ParameterEntry",
    "Parameters",
    "ProbeDifference",
    "ProbeResult",
    "Progress",
    "Publication",
    "PublishedPackage",
    "Rebuilt",
    "ReleaseReport",
    "Replacement",
    "Report",
    "Reproduction",
    "Results",
    "RunReport",
    "Shown",
    "Side",
    "Skipped",
    "Suggestion",
    "Summary",
    "Unexplained",
    "UnfollowedUse",
    "Unreadable",
    "UpgradeFinding",
    "UpgradeReport",
    "Uses",
    "Verification",
    "Written",
]
