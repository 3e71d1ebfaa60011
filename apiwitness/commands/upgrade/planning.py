"""Work out the manifests and locks of an upgrade, and the environment that they would install.

The project's tool first moves everything as far as it can, with the bounds set aside. The bounds
are then fitted to what it chose, and it locks again.
"""

import contextlib
import copy
import os
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.version import Version

from ...environments.installer import Resolver
from ...environments.interpreters import Interpreter
from ...environments.locking import all_versions
from ...environments.locking.scratch import Locker, LockError, Scratch
from ...environments.specs.content import read_content
from ...environments.specs.current import declared_spec, merged
from ...environments.specs.models import EnvironmentSpec
from ...environments.uv import InstallError
from ...findings.moves.resolved import ResolvedEnvironment
from ...manifests.editing import bounds, manifest_files
from ...manifests.editing.models import Edit, Entry
from ...manifests.locks import looks_locked
from ...manifests.origins import Index
from ...manifests.project import declared_requirements
from ...manifests.requirement_files import open_on_disk
from ...support.cache import workspace
from ...support.files import decode
from ...support.transaction import Change, Writes
from ...support.words import listing, shorten
from .bounds import Bounds, Edits
from .choosing import Aim
from .owed import Need

RESULT = "the upgraded project"
MOST_PASSES = 6
Limits = Mapping[str, SpecifierSet]


@dataclass
class Plan:
    """One way to upgrade the project's files. Nothing has been written."""

    edits: Edits
    locks: dict[Path, str]
    environment: ResolvedEnvironment
    """What the files would install. It is not resolved yet."""
    versions: dict[str, str]
    """What that comes to."""


class Planner(contextlib.ExitStack):
    """Makes plans for one target. Use it in `with`, which removes the copy of the project."""

    def __init__(
        self,
        old: ResolvedEnvironment,
        target: ResolvedEnvironment,
        lockers: list[Locker],
        aim: Aim,
        moves_python: bool,
    ) -> None:
        super().__init__()
        self.old, self.target, self.lockers = old, target, lockers
        self.moves_python = moves_python
        self.settings = settings = target.base
        self.is_fixed = aim in ("given", "time") or bool(target.loader.cutoff)
        """The target is a file or a time, and not just the newest of everything."""
        old.complete()
        target.complete()
        files = manifest_files(settings.manifest, [locker.file for locker in lockers])
        self.bounds = Bounds(settings.manifest, files, old.pins, target.interpreter)
        self._loose = self._in_the_way(aim)
        self.locked_before = all_versions(locker.text for locker in lockers)
        self._seen = set(self.locked_before)
        self.for_oldest: dict[str, SpecifierSet] = {}
        """Without these limits, a new pin or floor would shut out the oldest Python."""

    @property
    def interpreter(self) -> Interpreter:
        """The Python that the plans are for."""
        return self.target.interpreter

    def plan(
        self,
        limits: Limits,
        kept: Collection[str],
        caps: Mapping[str, Version],
        needs: Collection[Need],
    ) -> Plan:
        """The furthest upgrade within the limits.

        The `kept` packages have no wheel. `caps` are written into the manifests, for the packages
        that no lock holds.
        """
        held = {**self._ceilings, **limits}
        loose = self.bounds.loosened(self._loose, self.target.pins, self.moves_python)
        for need in self.bounds.undeclared(needs):
            loose.added.append((self.bounds.neighbour(need.is_shipped), Edit(need.name, "")))
        holding = f" with {listing(f'{n}{limit}' for n, limit in limits.items())}" * bool(limits)
        with self.target.progress.phase(shorten(f"Resolving the upgrade{holding}", 70), None):
            for _ in range(MOST_PASSES):
                lower = {name: cap & held.get(name, "") for name, cap in self.for_oldest.items()}
                limits = held | lower
                locks = self._upgraded(loose, limits, kept)
                versions = self._environment(loose, locks, limits)[1]
                locked = all_versions(locks.values())
                unlocked = {name: cap for name, cap in caps.items() if name not in locked}
                edits = self.bounds.final(versions, needs, unlocked, self.moves_python)
                shut_out = {n: SpecifierSet(f"<={v}") for n, v in self._shut_out(edits, locks)}
                unlimited = (locked.keys() - self._seen) & limits.keys() & versions.keys()
                self._seen |= locked.keys()
                self.for_oldest |= shut_out
                if not shut_out and all(versions[name] in limits[name] for name in unlimited):
                    break
            self._add_hashes(edits, versions)
            locks = self._settled(edits, kept)
            environment, versions = self._environment(edits, locks, {n: limits[n] for n in kept})
        return Plan(edits, locks, environment, versions)

    def changes(self, plan: Plan, code: Collection[Change]) -> list[Change]:
        """All the writes: the edits to the code, the manifests and the locks."""
        found = {Path(os.path.abspath(change.path)): change for change in code}
        edited = dict(self.bounds.contents(plan.edits, {p: c.new for p, c in found.items()}))
        for file in self.bounds.files:
            before = found[file.path].old if file.path in found else file.content
            found[file.path] = Change(file.path, before, edited[file.path])
        is_moved = all_versions(plan.locks.values()) != self.locked_before
        # A tool may write the same lock in another format, which is no upgrade.
        for locker in self.lockers if is_moved or plan.edits.changed or plan.edits.added else ():
            self._put(plan.edits)
            with self.target.progress.phase(f"Finishing {locker.file.name}", None):
                content = locker.encoded(locker.finished(self._scratch, plan.locks[locker.file]))
            found[locker.file] = Change(locker.file, locker.content, content)
        return [change for change in found.values() if change.old != change.new]

    @property
    def reach(self) -> dict[str, SpecifierSet]:
        """The range in which each package may move, before any is held."""
        ranges = self.bounds.ranges(self.bounds.loosened(self._loose, self.target.pins, False))
        return ranges | {n: limit & ranges.get(n, "") for n, limit in self._ceilings.items()}

    def _in_the_way(self, aim: Aim) -> list[Entry]:
        """The bounds that the target sets aside."""
        if aim == "latest":
            return self.bounds.entries
        pins = self.target.pins if aim == "given" else {}
        aimed = (entry for entry in self.bounds.entries if entry.name in pins)
        return [
            *self.bounds.lock_like(any(looks_locked(locker.text) for locker in self.lockers)),
            *(entry for entry in aimed if not bounds.admits(entry.bound, pins[entry.name])),
        ]

    @cached_property
    def _ceilings(self) -> dict[str, SpecifierSet]:
        """A package that the target does not name stays."""
        versions = {**self.old.pins, **self.target.pins} if self.is_fixed else {}
        return {name: SpecifierSet(f"<={Version(v).public}") for name, v in versions.items()}

    @cached_property
    def _scratch(self) -> Scratch:
        folder = self.enter_context(workspace(self.settings.cache))
        return Scratch(self.settings, self.old.snapshots.sources, self.interpreter, folder)

    def _put(self, edits: Edits) -> None:
        for path, content in self.bounds.contents(edits):
            if path.name != ".python-version":  # pyenv's shims would look for the tool there
                self._scratch.put(path, content)

    def _upgraded(self, loose: Edits, limits: Limits, kept: Collection[str]) -> dict[Path, str]:
        """A limit is given only for a package that a lock has had, since it may bring it in."""
        locks: dict[Path, str] = {}
        for locker in (locker for locker in self.lockers if not locker.is_export):
            self._put(loose)
            self._scratch.wheelless = kept
            earlier = {
                n: SpecifierSet(f"<={max(vs).public}")
                for n, vs in all_versions(locks.values()).items()
            }
            own = {name: limit for name, limit in limits.items() if name in self._seen}
            lines = [self._limit(name, limit) for name, limit in (earlier | own).items()]
            with self.target.progress.step(f"{locker.file.name}, by {locker.tool}"):
                locker.upgrade(self._scratch, lines, kept)
            locks[locker.file] = locker.written(self._scratch)
        return locks

    def _settled(self, edits: Edits, kept: Collection[str]) -> dict[Path, str]:
        for locker in self.lockers:
            self._put(edits)
            locker.settle(self._scratch, kept)
        return {locker.file: locker.written(self._scratch) for locker in self.lockers}

    def _limit(self, name: str, limit: SpecifierSet) -> Requirement:
        """Where the lock has a later release for a later Python, the limit does not reach that."""
        before = self.locked_before.get(name, set())
        is_forked = len(before) > 1 and not limit.contains(max(before), prereleases=True)
        marker = f" ; python_version <= '{self.interpreter.minor}'" if is_forked else ""
        return Requirement(f"{name}{limit}{marker}")

    def _shut_out(self, edits: Edits, locks: Mapping[Path, str]) -> Iterator[tuple[str, Version]]:
        """A lock has older releases for older Pythons, and a new pin or floor must allow those."""
        for locked in (all_versions([text]) for text in locks.values()):
            for name, bound, _ in (*edits.changed.values(), *(edit for _, edit in edits.added)):
                own = sorted(v for v in locked.get(name, ()) if not self.bounds.elsewhere(name, v))
                if own[1:] and not bounds.admits(bounds.floor_of(bound), own[0]):
                    yield name, own[0]

    def _environment(
        self, edits: Edits, locks: Mapping[Path, str], limits: Limits
    ) -> tuple[ResolvedEnvironment, dict[str, str]]:
        """The locks, and what an installer would choose for the requirements that are in none."""
        settings, python = self.settings, self.interpreter.version
        spec = self._read(locks, edits) if locks else declared_spec(settings, python, latest=True)
        ranges = self.bounds.ranges(edits)
        declared = declared_requirements(settings.manifest, python=python)
        extras = {name: ",".join(sorted(one.extras)) for name, one in declared.items()}
        names = {edit.name for _, edit in edits.added}
        names |= declared.keys() & self.old.pins.keys() if locks else spec.requested
        names -= all_versions(locks.values()).keys()
        spec.label, spec.python = RESULT, None

        def allowed(name: str) -> SpecifierSet:
            return ranges.get(name, SpecifierSet()) & limits.get(name, "")

        while True:
            lines = [f"{name}[{extras.get(name, '')}]{allowed(name)}" for name in sorted(names)]
            spec.open_requirements = [*lines, *settings.additions]
            environment, twin = (self._side(spec) for _ in range(2))
            twin.complete()
            if not twin.is_whole and names:
                raise LockError(
                    f"The upgrade cannot be resolved. {twin.spec.notes[-1]} {Writes.NONE}"
                )
            free = twin.pins.keys() - spec.pins.keys() - names
            if not (passed := {n for n in free if not allowed(n).contains(twin.pins[n], True)}):
                return environment, twin.pins
            names |= passed  # our resolver knows constraints only as requirements

    def _side(self, spec: EnvironmentSpec) -> ResolvedEnvironment:
        return ResolvedEnvironment(
            copy.deepcopy(spec), self.interpreter, self.settings, self.target.progress
        )

    def _read(self, locks: Mapping[Path, str], edits: Edits) -> EnvironmentSpec:
        texts = {
            path: decode(content, path, "replace") for path, content in self.bounds.contents(edits)
        }
        settings = self.settings.on_python(self.interpreter.minor)

        def opener(path: Path) -> str | None:
            return texts.get(path) or locks.get(path) or open_on_disk(path)

        specs = []
        for path, text in locks.items():
            specs.append(spec := read_content(text.encode(), path, settings, opener=opener))
            spec.label = path.name
            self._refuse_new_index(spec)
        return merged(specs)

    def _refuse_new_index(self, spec: EnvironmentSpec) -> None:
        """A mirror that only this machine has would be of no use to anybody else."""
        sides = (self.settings.manifest.origins, self.old.spec.origins, spec.origins)
        *known, now = (
            {o.address for o in (*s.indexes, *s.by_package.values()) if isinstance(o, Index)}
            for s in sides
        )
        text = "".join(locker.text for locker in self.lockers)
        if any("://" in address and address not in text for address in now.difference(*known)):
            raise LockError(
                f"{spec.label} would come to name an index that only this machine's settings have. "
                f"{Writes.NONE} Declare it in the project, or run without those settings."
            )

    def _add_hashes(self, edits: Edits, versions: Mapping[str, str]) -> None:
        """In a file that has hashes, pip wants every package pinned and hashed."""
        by_file: defaultdict[Path, list[Entry]] = defaultdict(list)
        for entry in (entry for entry in self.bounds.entries if entry.has_hashes):
            by_file[entry.file].append(entry)
        listed = {entry.name for entries in by_file.values() for entry in entries}
        listed |= {edit.name for neighbour, edit in edits.added if neighbour.has_hashes}
        try:
            for entries in by_file.values():
                if any(entry in edits.changed for entry in entries):
                    lines = [self._with_extras(e.name) for e in entries if e.name in versions]
                    needed = self.target.lock(lines, dict(versions)).lock.versions
                    more = sorted(needed.keys() - listed)
                    edits.added += [(entries[-1], Edit(n, f"=={needed[n]}")) for n in more]
                    versions, listed = {**needed, **versions}, listed.union(more)
            touched = (*edits.changed.items(), *edits.added)
            if names := sorted({edit.name for entry, edit in touched if entry.has_hashes}):
                seconds = self.settings.options.limits.release_seconds
                with workspace(self.settings.cache) as folder:
                    resolver = Resolver(
                        self.interpreter, self.target.snapshots.sources, folder, seconds
                    )
                    hashes = resolver.hashes([f"{name}=={versions[name]}" for name in names])
                edits.changed = {
                    k: e._replace(hashes=hashes.get(e.name, ())) for k, e in edits.changed.items()
                }
                edits.added = [
                    (k, e._replace(hashes=hashes.get(e.name, ()))) for k, e in edits.added
                ]
                if lacking := [name for name in names if not hashes.get(name)]:
                    raise InstallError(f"The index gives none for {listing(lacking, 5)}.")
        except InstallError as error:
            raise LockError(f"The new hashes cannot be had. {error} {Writes.NONE}") from error

    def _with_extras(self, name: str) -> str:
        declared = declared_requirements(self.settings.manifest).get(name)
        return f"{name}[{','.join(sorted(declared.extras if declared else ()))}]"
