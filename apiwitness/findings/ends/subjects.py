"""The packages that the code imports, each with its snapshots before and after."""

import contextlib
from dataclasses import dataclass

from packaging.version import Version

from ...analysis.flow.codebase import Codebase
from ...analysis.flow.references import is_under
from ...analysis.imports import doubtful_imports, run_time_imports
from ...environments.uv import InstallError
from ...manifests.config.models import PackageConfig
from ...manifests.models import Manifest
from ...manifests.project import dependencies
from ...snapshots.matrix import Outcome
from ...support.standard import PYTHON
from .end import SEEDED_MODULES, End
from .providers import Providers
from .taking import Taking, plan_all, take_all, take_stand_ins


@dataclass
class Subject:
    """A package that the code imports, at the ends that have it."""

    name: str
    old: Taking | None
    new: Taking | None
    paths: set[str]
    """What the code imports of it."""

    @property
    def stays(self) -> bool:
        """Whether it has the same version and Python at both ends."""
        if not (self.old and self.new) or self.old.version != self.new.version:
            return False
        return self.old.end.interpreter.minor == self.new.end.interpreter.minor

    @property
    def is_unchanged(self) -> bool:
        """Whether its dependencies stay too."""
        if not (self.stays and self.old and self.new):
            return False
        if self.old.nearest and self.new.nearest:
            before, after = self.old.end.pins, self.new.end.pins
            needed = {*self.old.nearest.lock.versions, *self.new.nearest.lock.versions}
            return all(before.get(name) == after.get(name) for name in needed)
        return self.old.end.pins == self.new.end.pins

    @property
    def is_hidden(self) -> bool:
        """Whether it imports at no end that was tried, through no fault of the network."""
        outcomes = (side.outcome for side in (self.old, self.new) if side and side.outcome)
        return all(
            outcome.record.error
            if outcome.record
            else outcome.obstacle and not outcome.obstacle.transient
            for outcome in outcomes
        )


class Subjects:
    """Finds the packages that matter to an upgrade, and gets their snapshots."""

    def __init__(self, old: End, new: End, codebase: Codebase, declared: Manifest) -> None:
        self._old, self._new = old, new
        self._codebase = codebase
        self._declared = dependencies(declared, python=new.interpreter.version)
        self._standard = new.snapshots.roots([new.settings.package(PYTHON)])[PYTHON]
        self._providers = Providers(old, self._standard), Providers(new, self._standard)
        self.unsupplied: set[str] = set()
        """The top-level imports that no package was found for, at either end."""

    def find(self, carries_undeclared: bool = False) -> list[Subject]:
        """Resolve both ends, and tell which packages the code imports.

        With `carries_undeclared`, the new end also gets those that were installed by hand.
        """
        imports, doubtful = run_time_imports(self._codebase), doubtful_imports(self._codebase)
        self._old.complete()
        if carries_undeclared:
            self._carry(set(self._providers[0].of(imports, self._declared, doubtful).values()))
        self._new.complete()
        after = self._providers[1].of(imports, self._declared, doubtful)
        if self._old.moment:
            self._old.adopt(set(after.values()))
        # A module that the new end supplies was most likely supplied by the same package before.
        before = {path: name for path, name in after.items() if name in self._old.pins}
        # An end that is a guess is not worth a download of all that it holds.
        doubtful = imports if self._old.moment else doubtful
        before |= self._providers[0].of(imports - after.keys(), self._declared, doubtful)
        rest = imports - before.keys() - after.keys()
        no_packages = {"", *self._standard, *self._codebase.shadowed}
        self.unsupplied = {path.partition(".")[0] for path in rest} - no_packages
        supplier = before | after
        if self._old.is_seeded and not self._new.is_seeded:
            # What imports `setuptools` itself is a build's helper, and the installer supplies it.
            supplier |= {path: "setuptools" for path in rest if is_under(path, ["pkg_resources"])}
            self.unsupplied -= SEEDED_MODULES
        return [
            self.subject(
                self._new.base.package(self._requirement(name)).model_copy(update={"probes": ()}),
                {path for path in supplier if supplier[path] == name},
            )
            for name in sorted(set(supplier.values()))
        ]

    def subject(self, package: PackageConfig, paths: set[str]) -> Subject:
        """A package at the ends that have it."""
        ends = self._old, self._new
        old, new = (
            Taking(package, end, list(package.additions)) if package.name in end.pins else None
            for end in ends
        )
        return Subject(package.name, old, new, paths)

    def take(self, subjects: list[Subject], with_stand_ins: bool = True) -> None:
        """Get the snapshots of those that change. A stand-in is the nearest old release that can
        be installed, where the old end's own cannot."""
        kept = [subject for subject in subjects if subject.new]
        plan_all([subject.new for subject in kept if subject.new])
        plan_all([subject.old for subject in kept if subject.old])
        changed = [subject for subject in kept if not subject.is_unchanged]
        used = self._codebase.dotted_paths
        take_all([s.new for s in changed if s.new], self._providers[1], used)
        # A baseline is of no use where the new release was not seen.
        pairs = [
            (s.old, s.new)
            for s in changed
            if s.old and s.new and s.new.outcome and s.new.outcome.record
        ]
        take_all([old for old, _ in pairs], self._providers[0], used)
        take_stand_ins(pairs if with_stand_ins else [], self._providers[0], used)

    def python(self, minor: str) -> Outcome:
        """The standard library of one version of Python."""
        snapshots, package = self._new.snapshots, self._new.settings.package(PYTHON)
        return snapshots.get(snapshots.want(package, [Version(minor)]))[0]

    def supplied(self, modules: set[str]) -> set[str]:
        """Import names of the new end, with any that stand in for these standard modules."""
        imported = modules.intersection(path.partition(".")[0] for path in self._codebase.imports)
        return self._providers[1].roots_like(imported) if imported else set()

    def _carry(self, imported: set[str]) -> None:
        """What the declared packages did not bring in was installed by hand, and stays."""
        if undeclared := imported - self._declared.keys():
            with contextlib.suppress(InstallError):
                there = [name for name in self._declared if name in self._old.pins]
                lines = [self._requirement(name) for name in there]
                undeclared -= self._old.lock(lines).lock.versions.keys() if lines else set()
            self._new.listing.open_requirements += sorted(undeclared)

    def _requirement(self, name: str) -> str:
        extras = self._declared[name].requirement.extras if name in self._declared else ()
        return f"{name}[{','.join(sorted(extras))}]" if extras else name
