"""Put the project's code, or a draft of it, to both ends of an upgrade."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path

from packaging.version import Version

from ...analysis.checker.standard import on_no_platform
from ...analysis.flow.codebase import Codebase, read_codebase
from ...analysis.unread import unread_problems
from ...environments.interpreters import find_interpreter
from ...findings.ends import End, Subject, Subjects
from ...manifests.models import Manifest
from ...manifests.project import dependencies
from ...repair import Adviser
from ...support.standard import PYTHON
from .choosing import oldest_python
from .judging import Judge, Judged, unjudged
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
    """The top-level imports that no package was found for, at either end."""
    adviser: Adviser

    @cached_property
    def findings(self) -> list[UpgradeFinding]:
        """Those of all the packages."""
        return [finding for found in self.judged for finding in self._advised(found)]

    def _advised(self, found: Judged) -> list[UpgradeFinding]:
        snapshots = [*filter(None, [found.before]), found.after] if found.after else []
        return self.adviser.advised(found.findings(), lambda _: snapshots)


class Assessor:
    """Assesses the code as often as it is edited, and takes each package's snapshots once."""

    def __init__(
        self, paths: Sequence[Path], old: End, new: End, declared: Manifest, with_checker: bool
    ) -> None:
        self._paths = paths
        self._old, self._new = old, new
        self._declared = declared
        self._with_checker = with_checker
        self._taken: dict[str, Subject] = {}
        self._adviser = Adviser(new.snapshots, new.settings)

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
        judged = list(map(unjudged, subjects))
        pythons = self._pythons(finder)
        judge = Judge(codebase, [*judged, *pythons[:1]])
        judged = [
            judge.package(subject, package, _may_lack(subject, old, new, shipped.keys()))
            for subject, package in zip(subjects, judged, strict=True)
        ]
        for python in pythons:
            before, after = (
                set(s.record.roots if s else ()) for s in (python.before, python.after)
            )
            judge.uses(python, finder.supplied(before - after))
        judged += [min(pythons, key=_misfit)] if pythons else []
        judged.append(self._unread(codebase, subjects))
        if self._with_checker:
            judged.append(add_checkers_findings(judged, codebase, old, new))
        return Assessment(codebase, subjects, judged, finder.unsupplied, self._adviser)

    def _unread(self, codebase: Codebase, subjects: Sequence[Subject]) -> Judged:
        """The files that could not be read, and seem to import some other package that moves."""
        before, after, judged = self._old.pins, self._new.pins, Judged("", None, None)
        moved = {name for name in (*before, *after) if before.get(name) != after.get(name)}
        tops = {name.replace("-", "_") for name in moved - {subject.name for subject in subjects}}
        if tops := tops - codebase.shadowed.keys():
            judged.add_all(unread_problems(codebase, tops, has_uses=True))
        return judged

    def _pythons(self, finder: Subjects) -> list[Judged]:
        """The standard library if Python moves: from the old end's, and if that is a guess, also
        from the oldest that the project allows."""
        old, new = self._old.interpreter.minor, self._new.interpreter.minor
        if old == new:
            return []
        outcome = finder.python(new)
        after = outcome.load() if outcome.record else None
        oldest = old if self._old.listing.python else oldest_python(self._declared.requires_python)
        starts = {old: finder.python(old)}
        if Version(oldest) < Version(old) and find_interpreter(oldest):
            starts[oldest] = finder.python(oldest)
        look_up = partial(on_no_platform, python=new, cache=self._new.base.cache)
        # A guess may be of a later Python than the project's, which had lost the name already.
        is_asked = self._with_checker and not self._old.is_exact
        return [
            Judged(
                PYTHON,
                minor,
                new,
                before=start.load() if start.record else None,
                after=after,
                trouble=outcome.reason,
                is_exact=self._old.is_exact,
                look_up=look_up if is_asked else lambda names: {},
            )
            for minor, start in starts.items()
        ]


def _misfit(python: Judged) -> tuple[bool, int]:
    """The code was written for a Python on which it works, and that has the most of its names."""
    problems = python.examined.problems
    return python.failed_before, -sum(problem.kind.startswith("missing") for problem in problems)


def _may_lack(subject: Subject, old: End, new: End, shipped: Collection[str]) -> bool:
    """Whether it is in doubt that the old end had the package, or that the new one lacks it."""
    is_unsure = not new.is_whole or subject.name in {
        *new.left_out,
        *new.snapshots.sources.unfollowed,
    }
    return (
        is_unsure or subject.old is None or (old.moment is not None and subject.name not in shipped)
    )
