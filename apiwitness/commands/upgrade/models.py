"""The answer of `upgrade`."""

from pydantic import Field

from reconcile.symbols import Frozen
from reconcile.verdicts import Verdict

from ...analysis.models import Finding, Unreadable
from ...environments.specs import Side
from ...findings.models import Standing

WITHIN_RANGES = "the newest that the project allows"
"""What the new end is called, if the user names none."""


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
    unresolved: int = 0
    changed: bool = True
    """False if it stays as it is and was not checked. It then has no say in the verdict."""


class UpgradeFinding(Finding):
    """A problem that the upgrade brings, with the package that it comes from."""

    package: str
    """Empty for a failure of the user's command, or where no one package is the cause."""
    fixed: bool = False
    fixable: bool = False
    """`--fix` repairs it. This is known only if fixes were looked for."""


class LeftAlone(Frozen):
    """A file that has a fix, and that is not the user's to write."""

    file: str
    reason: str


class Fixes(Frozen):
    """The edits that repair an upgrade."""

    written: bool
    objection: str = ""
    """How the user's command did worse with them, so that they must not be written."""
    files: tuple[str, ...]
    diff: str
    """All of them, as a unified diff."""
    needs: tuple[str, ...]
    """What the edited code requires: lower bounds, and packages that are not declared."""
    left_alone: tuple[LeftAlone, ...] = ()


class CommandRuns(Frozen):
    """The exit code of the user's command on each side; None where it could not be run."""

    command: str
    a: int | None
    b: int | None
    fixed: int | None = None
    """In the new environment, with the fixes."""


class UpgradeReport(Frozen):
    """What breaks in a project when it moves from one environment to another."""

    verdict: Verdict
    a: Side
    b: Side
    packages: tuple[PackageUpgrade, ...]
    """Those that the code imports, the worst first. The standard library is `python`."""
    others: tuple[Move, ...] = ()
    """The packages that change, and that the code does not import."""
    findings: tuple[UpgradeFinding, ...] = ()
    pins: tuple[str, ...] = ()
    """What to hold back, so that the rest of the upgrade can go ahead."""
    command: CommandRuns | None = None
    fixes: Fixes | None = None
    """None unless they were looked for."""
    unreadable: tuple[Unreadable, ...] = ()
    notes: tuple[str, ...] = ()
    details: bool = Field(default=False, exclude=True)
    """Its text lists every place, not the first few."""
    project_file: str = Field(default="pyproject.toml", exclude=True)
    """The file that stands for the whole project, in a format that needs one for each finding."""

    @property
    def standing(self) -> Standing:
        """Wrong if something of the user's breaks, and unknown if that could not be told."""
        if self.verdict == "compatible":
            return "fine"
        return "wrong" if self.verdict == "incompatible" else "unknown"
