"""The answer of `upgrade`."""

from pydantic import Field

from reconcile.symbols import Frozen
from reconcile.verdicts import Verdict

from ...analysis.models import Unreadable
from ...environments.specs import Side
from ...findings.models import Move, PackageUpgrade, Standing, Unchecked, UpgradeFinding

WITHIN_RANGES = "the newest that the project allows"
"""What the new end is called, if the user names none."""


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
    not_checked: tuple[str, ...] = ()
    """All that changes and was not checked, each with the reason and the next step."""
    notes: tuple[str, ...] = ()
    """Those, and then how the answer was had."""
    unchecked: tuple[Unchecked, ...] = Field(default=(), exclude=True)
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
