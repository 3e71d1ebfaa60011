"""Turn two environments into the engine's question: what the code imports, and what differs."""

import contextlib
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

from ...analysis.flow.codebase import Codebase
from ...analysis.flow.references import is_under
from ...analysis.imports import doubtful_imports, from_own_folders, run_time_imports
from ...environments.installer import NearestLock
from ...environments.interpreters import find_interpreter
from ...environments.project import UserProject
from ...environments.specs.changes import unchecked_changes
from ...environments.uv import InstallError
from ...environments.virtual import Installation
from ...execution.modules import Needs
from ...manifests.config.models import PackageConfig
from ...manifests.project import declared_requirements, dependencies
from ...manifests.pythons import oldest_python
from ...snapshots.matrix.cores import Cores
from ...snapshots.matrix.machine import free_memory
from ...support.installed import PYTHON
from ...support.parallel import ahead, together
from ...support.words import code
from ..missing import SEEDED, SEEDED_MODULES
from ..sides import Comparison, Gap, ImportedPackage, Release, Side
from ..type_checking import TypeCheck, type_check
from ..uses import PackageUses
from .requests import SnapshotRequest, plan_all, take_all, take_stand_ins
from .resolved import ResolvedEnvironment


class EnvironmentSide(Side):
    """A whole environment, as one side of a move."""

    def __init__(
        self, environment: ResolvedEnvironment, scratch: contextlib.ExitStack, in_part: bool = True
    ) -> None:
        """`in_part` lets a large package's snapshot start with only what the code reaches."""
        super().__init__(environment.spec.label, environment.snapshots, scratch)
        self.environment = environment
        self.in_part = in_part
        self.requests: dict[str, SnapshotRequest] = {}
        self._pythons: dict[str, Release] = {}

    @property
    def is_whole(self) -> bool:
        """Whether its pins are all that it holds."""
        return self.environment.is_whole

    def plan(self, packages: Iterable[PackageConfig]) -> None:
        """Resolve what each of these needs, of those that it has."""
        environment = self.environment
        fresh = {
            package.name: SnapshotRequest(package, environment, list(package.additions))
            for package in packages
            if package.name in environment.pins and package.name not in self.requests
        }
        plan_all(list(fresh.values()))
        self.requests |= fresh

    def take(self, names: Iterable[str], used: Collection[str]) -> None:
        """Get the snapshots of those that are planned, and have none yet."""
        planned = (self.requests[name] for name in names if name in self.requests)
        if waiting := [request for request in planned if not request.outcome]:
            take_all(waiting, used, self.folder, used if self.in_part else None)
        self.note_releases()

    def note_releases(self) -> None:
        """Show the engine what has come of the requests."""
        for name, request in self.requests.items():
            known, nearest = self.releases.get(name), request.nearest
            if request.outcome and (known is None or known.outcome is not request.outcome):
                self.releases[name] = Release(
                    self.environment.pins[name],
                    request.outcome,
                    request.is_faithful,
                    left_out=nearest.left_out if nearest else (),
                    is_kept=True,
                )

    def python(self, minor: str, used: Collection[str]) -> Release:
        """The standard library of that version of Python."""
        snapshots, known = self.snapshots, self._pythons
        if minor not in known:
            [wanted] = snapshots.want(self.environment.settings.package(PYTHON), [Version(minor)])
            wanted = snapshots.reaching(wanted, used) if self.in_part else wanted
            [outcome] = snapshots.get([wanted])
            known[minor] = Release(minor, outcome, is_kept=True)
        return known[minor]

    def installation(self, project: UserProject, command: str) -> Installation:
        """Its environment, with all that the command needs."""
        own = self.environment
        pinned = [name for name in own.pins if name not in project.names]
        locks: list[tuple[NearestLock, list[str]]] = []
        choices = project.requirements_outside(own.pins, command)
        for more in choices:
            if locks and not locks[-1][0].unpinned:
                break
            lines = [*pinned, *more]
            try:
                locks.append((own.lock(lines, provided=project.names), lines))
            except InstallError as error:
                if error.transient or (more is choices[-1] and not locks):
                    raise
        best, lines = min(locks, key=lambda one: len(one[0].unpinned))
        if best.unpinned:  # the newest release of such a pin would often be the other side's
            near = own.lock_with_wheels(lines, own.pins, own.moment, provided=project.names)
            best = near._replace(unpinned=tuple(name for name in near.unpinned if name in own.pins))
        return self._installation(best)

    def requirements_for(self, needs: Needs) -> dict[str, str]:
        """Of its pins, with the extras that the project asks for."""
        own, modules = self.environment, needs.paths | needs.optional
        names = {*own.packages_of(modules, needs.optional).values(), *needs.names} & own.pins.keys()
        lines = {name: name for name in sorted(names - own.base.manifest.names)}
        declared = declared_requirements(own.base.manifest).values()
        for wanted in (*declared, *map(Requirement, own.spec.with_extras)):
            if wanted.extras and (name := canonicalize_name(wanted.name)) in lines:
                lines[name] = f"{name}[{','.join(sorted(wanted.extras))}]"
        is_seeded = own.is_seeded and any(is_under(module, SEEDED_MODULES) for module in modules)
        return lines | ({"setuptools": SEEDED} if is_seeded else {})

    def installation_of(self, requirements: Mapping[str, str]) -> Installation:
        """The nearest release stands in for one that has no wheel."""
        own, lines = self.environment, sorted(requirements.values())
        nearest = own.lock_with_wheels(lines, own.pins, own.moment)
        return replace(self._installation(nearest), is_shared=not own.base.trust)

    def _installation(self, nearest: NearestLock) -> Installation:
        own = self.environment
        sources, limits = self.snapshots.sources, own.settings.options.limits
        unlike = (*nearest.left_out, *nearest.unpinned)
        return Installation(
            own.interpreter, sources, limits, nearest.lock, lambda: self.folder, unlike
        )


@dataclass
class Imports:
    """Where each of the code's imports comes from."""

    by_package: dict[str, set[str]] = field(default_factory=dict)
    standard: set[str] = field(default_factory=set)
    own: set[str] = field(default_factory=set)
    unfound: set[str] = field(default_factory=set)


class EnvironmentPair(contextlib.ExitStack):
    """Two environments, in which each package's snapshots are taken once, however often the code
    is edited and compared. Use it in `with`, which removes what was installed."""

    def __init__(
        self,
        old: ResolvedEnvironment,
        new: ResolvedEnvironment,
        with_checker: bool,
        in_part: bool = True,
        with_deprecations: bool = False,
    ) -> None:
        """Without `in_part`, every snapshot is whole from the start."""
        super().__init__()
        self.old, self.new = old, new
        self.baseline, self.target = (EnvironmentSide(one, self, in_part) for one in (old, new))
        # A guess may be of a later Python than the project's, which had lost the name already.
        self.target.asks_stubs = with_checker and not old.is_exact
        self.with_checker = with_checker
        self.with_deprecations = with_deprecations
        """All that is deprecated is wanted, also in a package that stays."""
        self._checks: list[tuple[Codebase, TypeCheck | None]] = []
        self._draft_scratch = self.enter_context(contextlib.ExitStack())
        self._manifest = new.base.manifest
        self._declared = dependencies(self._manifest, python=new.interpreter.version)

    @property
    def moves_python(self) -> bool:
        """Whether the standard library is among the packages that differ."""
        return self.old.interpreter.minor != self.new.interpreter.minor

    @property
    def libraries(self) -> set[str]:
        """The likely import names of what the environments hold, before any is looked at."""
        names = {name.replace("-", "_") for name in (*self.old.pins, *self.new.pins)}
        return names | ({PYTHON} if self.moves_python else set())

    def type_check(self, codebase: Codebase) -> TypeCheck | None:
        """The checker, if it is on. That of the first code and of the latest draft is kept, since
        each is examined again when the project is run, and for every pin."""
        for known, check in self._checks:
            if known is codebase:
                return check
        self._draft_scratch.close()
        scratch, new = self._draft_scratch if self._checks else self, self.new
        check = scratch.enter_context(
            type_check(codebase, new.settings, new.progress, self.with_checker)
        )
        self._checks[1:] = [(codebase, check)]
        return check

    def find(self, codebase: Codebase) -> Imports:
        """Resolve both environments, and tell which packages the code imports."""
        old, new = self.old, self.new
        paths, doubtful = run_time_imports(codebase), doubtful_imports(codebase)
        old.complete()
        if new.spec.open_requirements and not new.pins:
            self._carry(set(old.packages_of(paths, doubtful).values()))
        new.complete()
        after = new.packages_of(paths, doubtful)
        if old.moment:
            old.adopt(set(after.values()))
        # A module that the new side supplies was most likely supplied by the same package before.
        supplier = old.packages_of(paths - after.keys(), paths if old.moment else doubtful) | after
        if old.is_seeded and not new.is_seeded:
            # What imports `setuptools` itself is a build's helper, and the installer supplies it.
            seeded = (path for path in paths - supplier.keys() if is_under(path, ["pkg_resources"]))
            supplier |= dict.fromkeys(seeded, "setuptools")
        # The noxfile that `init` writes imports apiwitness, and type checkers have `_typeshed`.
        own = {"", "apiwitness", "_typeshed", *codebase.own_tops}
        own.update(SEEDED_MODULES if old.is_seeded else ())
        imports, aside = Imports(), from_own_folders(paths, codebase)
        backports = {one.name for one in self._manifest.requirements} - self._declared.keys()
        aside |= {p for p in doubtful if canonicalize_name(p.partition(".")[0]) in backports}
        for path in sorted(paths):
            top = path.partition(".")[0]
            if path in supplier:
                imports.by_package.setdefault(supplier[path], set()).add(path)
            elif top in new.finder.standard:
                imports.standard.add(path)
            elif top in own or path in aside:
                imports.own.add(path)
            else:
                imports.unfound.add(path)
        return imports

    def compare(self, codebase: Codebase, named: Sequence[PackageConfig] = ()) -> Comparison:
        """Get the snapshots of the imported packages that differ, and of the `named` ones."""
        old, new, used = self.old, self.new, codebase.dotted_paths
        starts = self._first_pythons() if self.moves_python and codebase.sources else []
        pythons = [partial(self.baseline.python, minor, used) for minor in starts]
        pythons += [partial(self.target.python, new.interpreter.minor, used)] if starts else []
        jobs = new.settings.jobs
        with Cores(jobs).shared(), ahead(partial(self._together, pythons), jobs):
            imports = self.find(codebase)
            own, found = self._manifest.names, imports.by_package
            unfollowed = unchecked_changes(old.spec, new.spec, own, found)
            without_pin = {*old.snapshots.sources.unfollowed, *new.snapshots.sources.unfollowed}
            without_pin |= {change.name for change in unfollowed if change.name}
            configs = {name: self._package(name) for name in found.keys() - without_pin}
            configs |= {package.name: package for package in named}
            staying = [package for package in configs.values() if package.name in new.pins]
            self._together(partial(side.plan, staying) for side in (self.target, self.baseline))
            differing = sorted(
                n for n in configs if self.with_deprecations or not self._is_unchanged(n)
            )
            fresh = [name for name in differing if name not in self.target.releases]
            self._take(differing, used)
        free_memory(self.target.releases[n].outcome for n in fresh if n in self.target.releases)
        packages = [
            ImportedPackage(
                name,
                imports.by_package.get(name, set()),
                is_named=any(package.name == name for package in named),
                stays=self._stays(name),
                doubt=self._doubt(name),
            )
            for name in differing
        ]
        if starts:
            packages.append(self._python(codebase, imports, starts))
        for release in (*self.baseline.releases.values(), *self.target.releases.values()):
            if release.record and release.record.unexamined:  # a draft may import more
                release.load().api.examine(used)
        changed = {
            name for name in (*old.pins, *new.pins) if old.pins.get(name) != new.pins.get(name)
        }
        moved = {change.name for change in unfollowed if change.name}
        gaps = [
            Gap(
                change.name or "dependencies",
                f"{change.reason} {change.next_step}",
                self._reached_through(change.name, imports),
            )
            for change in unfollowed
        ]
        same = imports.by_package.keys() - {*differing, *moved}
        for name in sorted(same & without_pin) if changed else ():
            why = (
                f"{name} comes from no index, so it was not tried with the packages that change. "
                "`--command` runs your tests with it."
            )
            gaps.append(Gap(name, why, imports.by_package[name], may_change=False))
        return Comparison(
            packages,
            [self.target],
            self.baseline,
            is_move=True,
            is_exact=old.is_exact,
            with_deprecations=self.with_deprecations,
            changed=self._import_names(changed | moved, codebase),
            unchanged_imports={path for name in same for path in imports.by_package[name]},
            foreign_modules={
                *new.finder.standard,
                *(path.partition(".")[0] for path in imports.own),
            },
            gaps=[*gaps, *self._unfound(imports, codebase, changed | moved)],
        )

    def _together(self, works: Iterable[Callable[[], object]]) -> None:
        together(list(works), self.new.settings.jobs)

    def _take(self, names: Sequence[str], used: Collection[str]) -> None:
        """A stand-in is the nearest old release that can be seen, where the project's cannot."""
        old, new = self.baseline.requests, self.target.requests
        fresh = [n for n in names if n not in self.baseline.releases and n in old and n in new]
        # A baseline is of no use where the new release cannot be seen.
        fresh = [n for n in fresh if (tried := new[n].outcome) is None or tried.record]
        sides = (self.target, names), (self.baseline, fresh)
        self._together(partial(side.take, wanted, used) for side, wanted in sides)
        seen = [name for name in fresh if self.target.releases[name].record]
        for name in (name for name in fresh if name not in seen and old[name].nearest):
            old[name].outcome = None
            del self.baseline.releases[name]
        reach = used if self.baseline.in_part else None
        take_stand_ins([(old[name], new[name]) for name in seen], used, reach)
        self.baseline.note_releases()

    def _stays(self, name: str) -> bool:
        version = self.new.pins.get(name)
        return version is not None and version == self.old.pins.get(name) and not self.moves_python

    def _is_unchanged(self, name: str) -> bool:
        """Whether its dependencies stay too."""
        if not self._stays(name):
            return False
        old, new = self.baseline.requests[name], self.target.requests[name]
        before, after = self.old.pins, self.new.pins
        needed = old.needs | new.needs if old.nearest and new.nearest else {*before, *after}
        return all(before.get(other) == after.get(other) for other in needed)

    def _doubt(self, name: str) -> str:
        """Why it is in doubt that the old side had the package, or that the new one lacks it."""
        if not self.new.is_whole or name in self.new.left_out:
            return "that environment could not be resolved whole. Give it as a lock file"
        is_guess = self.old.moment and name not in dependencies(self._manifest, ["shipped"])
        if name not in self.old.pins or is_guess:
            return "the project may never have had it installed. Declare it, or give `--from`"
        return ""

    def _reached_through(self, name: str | None, imports: Imports) -> set[str]:
        """The imports of a package, and of those that need it. One with no name may be any."""
        requests = [*self.baseline.requests.items(), *self.target.requests.items()]
        users = {name, *(user for user, request in requests if name in request.needs)}
        paths = (imports.by_package.get(user or "", ()) for user in users)
        return (
            imports.unfound.union(*paths) if name not in imports.by_package else set().union(*paths)
        )

    def _unfound(self, imports: Imports, codebase: Codebase, changed: set[str]) -> Iterator[Gap]:
        """An import that neither side has is not the move's doing, unless it may be in a package
        that changes and whose files could not be read."""
        unread = {**self.old.finder.unread, **self.new.finder.unread}
        suspect = next((name for name in unread if name in changed), None)
        found = set(codebase.own_modules).union(*imports.by_package.values())
        namespaces = {path.partition(".")[0] for path in found}
        parts = (path.split(".") for path in imports.unfound)
        for top in sorted({".".join(p[: 2 if p[0] in namespaces else 1]) for p in parts}):
            own = [path for path in imports.unfound if is_under(path, [top])]
            why = f"No package was found for {code(top)}, so that was not checked."
            if suspect:
                yield Gap(top, f"{why} It may be in {suspect}. {unread[suspect]}", own)
            else:
                yield Gap(
                    top,
                    f"{why} Declare its package, and pin it on both sides.",
                    own,
                    may_change=False,
                )

    def _import_names(self, names: set[str], codebase: Codebase) -> dict[str, Collection[str]]:
        """Wheels are opened for this only if a file that was not read may import their modules."""
        likely: dict[str, Collection[str]] = {name: [name.replace("-", "_")] for name in names}
        if any(unread.may_run and unread.role != "other" for unread in codebase.unread):
            for side in (self.old, self.new):
                found = side.finder.import_names(names & side.pins.keys())
                likely |= {name: {*likely[name], *roots} for name, roots in found.items()}
        return likely

    def _first_pythons(self) -> list[str]:
        """Those that the code may have been written for."""
        old = self.old.interpreter.minor
        oldest = old if self.old.spec.python else oldest_python(self._manifest.requires_python)
        is_other = Version(oldest) < Version(old) and find_interpreter(oldest)
        return [old, oldest] if is_other else [old]

    def _python(self, codebase: Codebase, imports: Imports, starts: list[str]) -> ImportedPackage:
        """The standard library, with the packages that supply what it has lost."""
        used = codebase.dotted_paths
        self.target.releases[PYTHON] = self.target.python(self.new.interpreter.minor, used)

        def package(minor: str) -> ImportedPackage:
            self.baseline.releases[PYTHON] = self.baseline.python(minor, used)
            before, after = (side.releases[PYTHON].record for side in (self.baseline, self.target))
            lost = set(before.roots if before else ()) - set(after.roots if after else ())
            lost &= {path.partition(".")[0] for path in codebase.imports}
            supplied = self.new.finder.backport_names(lost) if lost else set()
            return ImportedPackage(PYTHON, imports.standard, supplied=supplied, is_named=True)

        def misfit(minor: str) -> tuple[bool, int]:
            """The code was written for a Python that it works on, with most of its names."""
            comparison = Comparison([package(minor)], [self.target], self.baseline, is_move=True)
            uses = PackageUses(codebase, comparison, comparison.packages[0])
            lost = sum(p.kind.startswith("missing") for p in uses.problems(self.target).problems)
            return uses.found[self.baseline].fails, -lost

        return package(min(starts, key=misfit) if starts[1:] else starts[0])

    def _carry(self, imported: set[str]) -> None:
        """What the declared packages did not bring in was installed by hand, and stays."""
        if undeclared := (imported & self.old.pins.keys()) - self._declared.keys():
            with contextlib.suppress(InstallError):
                there = [name for name in self._declared if name in self.old.pins]
                lines = [self._package(name).requirement for name in there]
                undeclared -= self.old.lock(lines).lock.versions.keys() if lines else set()
            self.new.spec.open_requirements += sorted(undeclared)

    def _package(self, name: str) -> PackageConfig:
        extras = self._declared[name].requirement.extras if name in self._declared else ()
        requirement = f"{name}[{','.join(sorted(extras))}]" if extras else name
        return self.new.base.package(requirement).model_copy(update={"probes": ()})
