"""The types that `Project` takes, returns and raises."""

from reconcile.changes.models import Change, NotChecked
from reconcile.events import Event
from reconcile.overview import Disagreement, Gap
from reconcile.snapshot import Counts, ProbeResult

from .analysis.models import (
    Citation,
    Finding,
    Replacement,
    Skipped,
    Suggestion,
    UnfollowedUse,
    Unreadable,
    UnrunUse,
    Uses,
)
from .commands.bisect import Bisection
from .commands.bisect.culprits import Culprit
from .commands.clean import Area, Cleaned
from .commands.diff import ComparedRelease, Diff
from .commands.drift.report import Difference, Drift, PackageChange, ProbeDifference
from .commands.init import Initialized, Written
from .commands.publish import Publication, PublishedPackage
from .commands.reproduce import Reproduction
from .commands.upgrade.applied import Applied, AppliedUpgrade, Held
from .commands.upgrade.report import CommandRuns, Fixes, LeftAlone, UpgradeReport
from .commands.verify import Mismatch, Rebuilt, Verification
from .environments.specs.models import Side
from .findings.errors.models import Cause, Dependent, Explanation, OwnLine, Unexplained
from .findings.models import (
    Bounds,
    CheckerGap,
    CheckerReport,
    ClaimReport,
    MarkedTable,
    Move,
    News,
    PackageReport,
    PackageUpgrade,
    ReleaseReport,
    Report,
    RunReport,
    Unchecked,
    UpgradeFinding,
)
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
from .manifests.config.models import Accepted, Limits
from .snapshots.store.runs import CommandResult, FailedTest, Parameters
from .support.errors import ApiwitnessError, CouldNotFindOut, InputError
from .support.progress import Progress

__all__ = [
    "Accepted",
    "ApiwitnessError",
    "Applied",
    "AppliedUpgrade",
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
    "CommandResult",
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
    "FailedTest",
    "Finding",
    "Fixes",
    "Found",
    "Gap",
    "Held",
    "History",
    "Initialized",
    "InputError",
    "LeftAlone",
    "Limits",
    "MarkedTable",
    "Mismatch",
    "Missing",
    "Move",
    "News",
    "NotChecked",
    "OwnLine",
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
    "Unchecked",
    "Unexplained",
    "UnfollowedUse",
    "Unreadable",
    "UnrunUse",
    "UpgradeFinding",
    "UpgradeReport",
    "Uses",
    "Verification",
    "Written",
]
