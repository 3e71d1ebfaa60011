"""Put the project's imports and uses of one package to each side."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace

from reconcile.api import Api, Presence
from reconcile.snapshot import Snapshot

from ..analysis.binding.answers import is_broken_import
from ..analysis.binding.open_names import worth_asking
from ..analysis.binding.values import OpenName
from ..analysis.examining import CodebaseExaminer
from ..analysis.flow.codebase import Codebase
from ..analysis.flow.references import is_under
from ..analysis.hints import Remark
from ..analysis.imports import at_imports
from ..analysis.problems import NOT_CHECKED, Examined, Place, Problem
from ..support.parallel import threads
from ..support.processes import was_cut_short
from ..support.words import code, shorten
from .sides import LONGEST_ERROR, Comparison, ImportedPackage, Side

ALREADY = Remark("It fails before the upgrade too.")
OnLoad = Callable[[Side, Snapshot], None]
LookedUp = Mapping[Side, Mapping[OpenName, Presence]]


class PackageUses:
    """The problems that reading finds with one package, on each side."""

    def __init__(
        self,
        codebase: Codebase,
        comparison: Comparison,
        package: ImportedPackage,
        on_load: OnLoad = lambda side, snapshot: None,
    ) -> None:
        """`on_load` is shown each snapshot once, so that nobody has to load it again."""
        self._codebase = codebase
        self._comparison = comparison
        self._package = package
        self._name = package.name
        self._faithful: set[Side] = set()
        self._broken: dict[Side, list[tuple[str, Problem]]] = {}
        self._open: dict[Side, set[OpenName]] = {}
        self._has_name: dict[Side, dict[OpenName, bool]] = {}
        self._has_path: dict[Side, dict[str, bool]] = {}
        examined = self._examined_parts()
        self._read({}, on_load)
        self._examine_owners()
        # What was read before a partial snapshot widened may rest on less than it shows now.
        if (looked_up := self._look_up()) or self._examined_parts() != examined:
            self._read(looked_up, lambda side, snapshot: None)

    def problems(self, target: Side) -> Examined:
        """A target's problems, weighed against those of the baseline."""
        examined = Examined()
        examined.add_all(self._failed_imports(target))
        failing = {place for _, place in examined}
        for problem, place in self.found[target]:
            if problem.kind == NOT_CHECKED and place in failing:
                continue
            if weighed := self._against_baseline(problem, place):
                examined.add(weighed, place)
        return examined

    def only_on_baseline(self, target: Side) -> Examined:
        """The problems that a move leaves behind."""
        assert self._comparison.baseline
        later, examined = {_key(*found) for found in self.found[target]}, Examined()
        examined.add_all(f for f in self.found[self._comparison.baseline] if _key(*f) not in later)
        return examined

    def is_newly_unchecked(self, target: Side) -> bool:
        """Whether some use could be checked on the baseline, and cannot on the target."""
        return any(
            problem.kind == NOT_CHECKED and _key(problem, place) not in self._known
            for problem, place in self.found[target]
        )

    def _read(self, looked_up: LookedUp, on_load: OnLoad) -> None:
        comparison, name = self._comparison, self._name
        own = comparison.baseline.releases.get(name) if comparison.baseline else None
        releases = (side.releases.get(name) for side in comparison.sides)
        roots = {root for one in releases if one and one.record for root in one.record.roots}
        self.examiner = CodebaseExaminer(
            self._codebase,
            roots.union(self._package.roots),
            own.record.version if own and own.record else None,
            comparison.others,
            self._contrast,
            self._package.supplied,
        )
        self.found = {side: Examined() for side in comparison.sides}
        for side, examined in self.found.items():
            if (release := side.releases.get(name)) and release.record:
                snapshot = release.load()
                on_load(side, snapshot)
                if release.record.has_api:
                    said = looked_up.get(side)
                    self.examiner.examine(snapshot, examined, side.beside(name), said)
                    self._open[side] = self.examiner.open_names
                    self._broken[side] = list(self._broken_modules(snapshot))
                if (release.record.error or self._broken[side]) and side.is_faithful(snapshot):
                    self._faithful.add(side)
        self.examiner.conclude()
        before = (
            self.found[comparison.baseline] if comparison.baseline and comparison.is_move else ()
        )
        self._known = {_key(*found) for found in before}

    def _examine_owners(self) -> None:
        """A problem names a class that the code does not spell out by the best path that it has."""
        for side, examined in self.found.items():
            if (release := side.seen(self._name)) and release.record and release.record.unexamined:
                paths = {p.path for p in examined.problems if p.kind != NOT_CHECKED}
                for path in sorted(paths and paths - self._codebase.dotted_paths):
                    release.load().api.examine_owner(path)

    def _examined_parts(self) -> list[Api]:
        releases = filter(None, (side.releases.get(self._name) for side in self._comparison.sides))
        return [one.load().api.examined for one in releases if one.record and one.record.unexamined]

    def _contrast(self, installed: str | None) -> Snapshot | None:
        side = self._comparison.baseline if installed else self._comparison.earlier()
        release = side.seen(self._name) if side else None
        return release.load() if release else None

    def _against_baseline(self, problem: Problem, place: Place) -> Problem | None:
        """A move is not to blame for what was wrong before it."""
        if problem.kind == NOT_CHECKED or _key(problem, place) not in self._known:
            return problem
        if problem.severity != "breaking":
            is_wanted = problem.kind == "deprecated" and self._comparison.with_deprecations
            return problem if is_wanted else None
        assert self._comparison.baseline
        old = self._comparison.baseline.releases[self._name]
        if self._comparison.is_exact and old.record and old.record.version == old.version:
            return replace(problem, severity="risky", hints=(ALREADY, *problem.hints))
        return problem

    def _look_up(self) -> LookedUp:
        """Ask each running target for the names in doubt that its snapshot cannot settle."""
        doubts = {side: self._in_doubt(side) for side in self._comparison.sides}
        if not (due := [side for side, names in doubts.items() if names]):
            return {}

        def ask(target: Side) -> dict[OpenName, Presence]:
            said = target.look_up(self._name, list(doubts[target]))
            # What no release shows may come from a package that was not installed beside it.
            return {n: p for n, p in said.items() if p != "absent" or doubts[target][n]}

        with threads(due[0].snapshots.settings.jobs) as pool:
            return {side: said for side, said in zip(due, pool.map(ask, due), strict=True) if said}

    def _in_doubt(self, target: Side) -> dict[OpenName, bool]:
        """The names to look up there, each with whether the code is known to mean this package."""
        doubted = {problem.path for problem in self.found[target].problems}
        # A name that the standard library may have elsewhere is no problem until looked up.
        names = {
            name
            for name in self._open.get(target, ())
            if self.examiner.is_standard or any(is_under(p, [name.path]) for p in doubted)
        }
        sure = {name for name in names if self.examiner.is_standard or name.is_lacking}
        meant = sure | self._meant(names - sure, target)
        return {name: name in meant for name in names if name in meant or not name.on_instance}

    def _meant(self, names: set[OpenName], target: Side) -> set[OpenName]:
        """Those that another side has, in a form that a look-up on a new instance speaks for."""
        meant: set[OpenName] = set()
        for side in self._contrasts(target) if names else ():
            if not (rest := names - meant):
                break
            if (release := side.seen(self._name)) and rest - self._open.get(side, set()):
                known = self._has_name.setdefault(side, {})
                if new := rest - known.keys():  # many targets ask the same, and loading is slow
                    api = release.load().api
                    there = (name for name in new if api.resolve(name.path).presence == "present")
                    asked = set(worth_asking(there, api))
                    known |= {name: name in asked for name in new}
                meant.update(name for name in rest if known[name])
        return meant

    def _contrasts(self, target: Side) -> Iterator[Side]:
        """The sides to set a target against. One more is fetched only if there is none."""
        if target not in self._comparison.targets:
            return
        others = self._comparison.contrasts(target)
        yield from others or filter(None, [self._comparison.earlier()])

    def _broken_modules(self, snapshot: Snapshot) -> Iterator[tuple[str, Problem]]:
        """The imported paths that lead into a module whose code is at odds with its environment."""
        for path in sorted(self._package.paths) if snapshot.record.may_have_gaps else ():
            part = snapshot.api.resolve(path).blocker
            if part and part.kind == "module" and is_broken_import(part.error):
                yield path, _failing(part.path, shorten(part.error or "", LONGEST_ERROR))

    def _failed_imports(self, target: Side) -> Iterator[tuple[Problem, Place]]:
        """The imports that work on another side, and fail here."""
        package, release = self._package, target.releases.get(self._name)
        if release is None:
            failures = [(path, _lacking(package)) for path in package.paths]
        elif not (release.record and target in self._faithful) or was_cut_short(
            release.record.error
        ):
            return
        elif release.record.error:
            problem = _failing(self._name, release.import_error)
            others = (side.releases.get(self._name) for side in self._contrasts(target))
            is_new = package.paths and any(other and other.imports for other in others)
            failures = [(path, problem) for path in package.paths if is_new]
        else:
            working = self._present_elsewhere({path for path, _ in self._broken[target]}, target)
            failures = [failure for failure in self._broken[target] if failure[0] in working]
        beside = target.beside(self._name) if failures else []
        for problem in dict.fromkeys(problem for _, problem in failures):
            paths = [path for path, other in failures if other == problem]
            yield from at_imports(problem, paths, self._codebase, beside)

    def _present_elsewhere(self, paths: set[str], target: Side) -> set[str]:
        """Those of the paths that another side imports."""
        present: set[str] = set()
        for side in self._contrasts(target) if paths else ():
            if (release := side.releases.get(self._name)) and release.imports:
                known = self._has_path.setdefault(side, {})
                if new := paths - known.keys():  # many targets ask the same, and loading is slow
                    api = release.load().api
                    known |= {path: api.resolve(path).presence == "present" for path in new}
                present.update(path for path in paths if known[path])
            if present == paths:
                break
        return present


def _key(problem: Problem, place: Place) -> object:
    """What stays the same from release to release, though the words change."""
    return place, problem.path, problem.parameter, problem.severity, problem.kind == NOT_CHECKED


def _lacking(package: ImportedPackage) -> Problem:
    return Problem(
        "missing-module",
        "risky" if package.doubt else "breaking",
        package.name,
        f"{code(package.name)} is not in the new environment",
        "is not in the new environment",
        hints=(Remark("Declare it as a dependency."),),
    )


def _failing(name: str, error: str) -> Problem:
    message = f"{code(name)} does not import: {error}"
    return Problem("missing-module", "breaking", name, message, "does not import", grounds="run")
