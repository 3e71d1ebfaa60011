"""Put the project's code, or a draft of it, to both ends of an upgrade."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from ..analysis import Codebase, read_codebase
from ..declarations.models import Declarations
from ..declarations.project import dependencies
from ..ends import End, Subject, Subjects
from ..snapshots import PYTHON
from .judging import Judged, examine, judge
from .models import UpgradeFinding
from .type_checking import add_checkers_findings


@dataclass
class Assessment:
    """What the upgrade does to one state of the code."""

    codebase: Codebase
    subjects: list[Subject]
    judged: list[Judged]
    """One for each subject, then for Python and for what belongs to no package."""
    unsupplied: set[str]
    """The top-level imports that neither end has a package for."""

    @cached_property
    def findings(self) -> list[UpgradeFinding]:
        """Those of all the packages."""
        return [finding for found in self.judged for finding in found.findings()]


class Assessor:
    """Assesses the code as often as it is edited, and takes each package's snapshots once."""

    def __init__(
        self, paths: Sequence[Path], old: End, new: End, declared: Declarations, with_checker: bool
    ) -> None:
        self._paths = paths
        self._old, self._new = old, new
        self._declared = declared
        self._with_checker = with_checker
        self._taken: dict[str, Subject] = {}

    def read(self, drafts: Mapping[Path, bytes] | None = None) -> Codebase:
        """The code, with these drafts in place of their files."""
        old, new, settings = self._old, self._new, self._new.base
        libraries = {name.replace("-", "_") for name in (*old.pins, *new.pins)}
        libraries |= {PYTHON} if old.interpreter.minor != new.interpreter.minor else set()
        return read_codebase(
            self._paths, settings.project, settings.shown_from, False, libraries, drafts
        )

    def assess(self, codebase: Codebase) -> Assessment:
        """Judge every package that the code imports."""
        old, new = self._old, self._new
        finder = Subjects(old, new, codebase, self._declared)
        found = finder.find(carries_undeclared=bool(new.listing.open_requirements) and not new.pins)
        fresh = [subject for subject in found if subject.name not in self._taken]
        finder.take(fresh)
        self._taken |= {subject.name: subject for subject in fresh}
        subjects = [replace(self._taken[subject.name], paths=subject.paths) for subject in found]
        shipped = dependencies(self._declared, ["shipped"])
        judged = [judge(s, codebase, _may_lack(s, old, new, shipped.keys())) for s in subjects]
        judged += _judge_python(finder, codebase, old, new)
        if self._with_checker:
            judged.append(add_checkers_findings(judged, codebase, old, new))
        return Assessment(codebase, subjects, judged, finder.unsupplied)


def _may_lack(subject: Subject, old: End, new: End, shipped: Collection[str]) -> bool:
    """Whether it is in doubt that the old end had the package, or that the new one lacks it."""
    is_unsure = not new.is_whole or subject.name in {
        *new.left_out,
        *new.snapshots.sources.unfollowed,
    }
    return is_unsure or (old.moment is not None and subject.name not in shipped)


def _judge_python(finder: Subjects, codebase: Codebase, old: End, new: End) -> list[Judged]:
    if (found := finder.python()) is None:
        return []
    before, outcome = found
    after = outcome.load() if outcome.record else None
    judged = Judged(
        PYTHON, old.interpreter.minor, new.interpreter.minor, before=before, after=after
    )
    judged.trouble = outcome.reason
    gone = set(before.record.roots) - set(after.record.roots) if before and after else set()
    examine(judged, codebase, old.is_exact, finder.supplied(gone))
    return [judged]
