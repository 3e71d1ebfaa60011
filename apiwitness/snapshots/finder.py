"""Find the package that supplies an import. Nothing of a package is run to find out."""

import contextlib
import difflib
import sys
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from packaging.utils import canonicalize_name
from packaging.version import Version

from reconcile.symbols import Frozen

from ..environments.distribution import installed_versions, read_distribution, site_packages
from ..environments.installer import lacking_wheels
from ..environments.uv import InstallError
from ..manifests.config.models import PackageConfig
from ..manifests.config.settings import Settings
from ..support.errors import ApiwitnessError, CouldNotFindOut
from ..support.installed import PYTHON
from ..support.parallel import in_parallel
from ..support.words import code, listing
from .matrix.jobs import Job, unpacked, unpacked_beside
from .route import Snapshots
from .sources import source_of
from .store.derived import recall, remember, remembered
from .store.key import SnapshotKey

WHEELS_AT_ONCE = 8
ALIKE = 0.6


class Supplier(NamedTuple):
    """The package of one import, or why none was found."""

    package: str | None
    """`python` stands for the standard library."""
    is_guess: bool = False
    """The user does not depend on it, so it may be a stranger's package of the same name."""
    reason: str = ""
    """Why there is no package."""
    unread: tuple[str, ...] = ()
    """The packages that may have it, and whose files could not be read."""


class _Roots(Frozen):
    names: tuple[str, ...]


class PackageFinder:
    """Finds imports among the `pins` of an environment or, if None, the `declared` packages.

    A package is taken to supply the module of its own name. For other modules its list of files is
    read: in the virtual `environment` if it is there, else in a stored snapshot or in its wheel.
    """

    def __init__(
        self,
        snapshots: Snapshots,
        settings: Settings,
        pins: Mapping[str, str] | None = None,
        declared: Iterable[PackageConfig] = (),
        environment: Path | None = None,
    ) -> None:
        self._snapshots = snapshots
        self._settings = settings
        self._pins = pins or {}
        self._is_pinned = pins is not None
        self._declared = {package.name: package for package in declared}
        self._environment = environment
        self._roots: dict[str, tuple[str, ...]] = {}
        self._failures: dict[str, str] = {}

    def find(self, paths: Iterable[str], optional: Collection[str] = ()) -> dict[str, Supplier]:
        """The supplier of each dotted path, whether or not one is found.

        `optional` imports may well have none, so they are sought only in the packages that are
        declared or have a similar name.
        """
        paths = set(paths)
        self.import_names({name for path in paths for name in self._contenders(path)})
        while waiting := self._next_to_read(paths, optional):
            self.import_names(waiting)
        return {path: self._answer(path) for path in sorted(paths)}

    def guess(self, path: str) -> Supplier:
        """As `find`, but goes on to declared and stored packages, and to that of the same name."""
        if package := self.find([path])[path].package:
            return self._supplier(package)
        namesakes = _namesakes(path)[-1:]
        declared = sorted(self._declared, key=lambda name: (name not in namesakes, name))
        for name in dict.fromkeys([*declared, *self._stored_with(path), *namesakes]):
            if _depth(path, self.import_names([name])[name]):
                return self._supplier(name)
        return self._answer(path)

    def known(self, path: str) -> str | None:
        """The package of a path, as far as that is known without a download.

        Without pins, it may be any package that is stored.
        """
        found = self._holder(path) or self._in_other_release(path)
        return found or (None if self._is_pinned else next(iter(self._stored_with(path)), None))

    def is_guess(self, package: str) -> bool:
        """Whether the user neither has that package in the environment nor declares it."""
        is_known = package in (*self._candidates, *self._declared)
        return source_of(package).is_indexed and not is_known

    def import_names(self, packages: Iterable[str]) -> dict[str, tuple[str, ...]]:
        """The outermost modules of each package. If it has none, `unread` may say why."""
        packages = list(packages)
        waiting = sorted(set(packages) - self._roots.keys())
        workers, progress = 2 * self._settings.jobs, self._snapshots.progress
        if pins := {name: self._pins[name] for name in waiting if self._needs_wheel(name)}:
            with progress.phase("Identifying", None):
                self._read_together(pins)
        found = in_parallel(self._read, waiting, workers, progress, "Identifying", str)
        self._roots.update(zip(waiting, found, strict=True))
        return {name: self._roots[name] for name in packages}

    def backport_names(self, modules: Collection[str]) -> set[str]:
        """The import names of the packages that may stand in for these standard modules.

        Such a package is named after its module, as `legacy-cgi` is. The exception is `distutils`,
        which setuptools supplies.
        """
        marks = {"setuptools" if module == "distutils" else module.lower() for module in modules}
        named = (name for name in self._candidates if any(mark in name for mark in marks))
        found = self.import_names([*named, *(self._roots.keys() & self._candidates)])
        return {root for roots in found.values() for root in roots}

    @property
    def unread(self) -> dict[str, str]:
        """Why the files of each package could not be read, of those that were tried."""
        return dict(sorted(self._failures.items()))

    @cached_property
    def standard(self) -> frozenset[str]:
        """The top-level modules of the standard library of any Python at hand."""
        installed = source_of(PYTHON).import_names()
        return frozenset({*sys.stdlib_module_names, *self._stored_roots(PYTHON), *installed})

    @cached_property
    def _candidates(self) -> list[str]:
        """Packages from git, a URL or a folder have no pin, but are in the environment too."""
        unpinned = self._snapshots.sources.unfollowed.keys() - self._settings.manifest.names
        named = self._pins if self._is_pinned else self._declared
        return sorted({*named, *unpinned} - {PYTHON})

    def _supplier(self, package: str) -> Supplier:
        return Supplier(package, self.is_guess(package))

    def _answer(self, path: str) -> Supplier:
        if package := self._holder(path) or self._in_other_release(path):
            return self._supplier(package)
        top = code(path.partition(".")[0])
        unread = tuple(name for name in self._candidates if name in self._failures)
        if not unread:
            among = "of the environment" if self._is_pinned else "that the project declares"
            return Supplier(None, reason=f"No package {among} was found to have {top}.")
        why = self._failures[unread[0]]
        reason = f"{top} may be in {listing(unread, 4)}, whose files could not be read. {why}"
        return Supplier(None, reason=reason, unread=unread)

    def _holder(self, path: str) -> str | None:
        """The package whose files hold the path, else one of its name that is yet to be read."""
        module = path.partition(".")[0]
        if module in sys.stdlib_module_names:
            return PYTHON
        depths = {name: _depth(path, self._roots.get(name, ())) for name in self._candidates}
        namesakes = [name for name in _namesakes(path) if name in depths]
        if any(depths.values()):
            return max([*namesakes, *depths], key=depths.__getitem__)
        if (top := _namesakes(path)[-1]) in depths and top not in self._roots:
            return top
        if module in self.standard:
            return PYTHON
        # `flask.cors` is not in flask-cors, so a longer name counts only if it cannot be read.
        return next((name for name in namesakes if name in self._failures), None)

    def _in_other_release(self, path: str) -> str | None:
        """The package that has dropped the module, or has yet to add it."""
        likely = (*self._stored_with(path), _namesakes(path)[-1])
        return next((name for name in likely if name in self._candidates), None)

    def _contenders(self, path: str) -> list[str]:
        """The packages to read although one has the path's name, since another may have its files.

        `google.protobuf` is not in `google`, and `pydantic_ai` is in `pydantic-ai-slim`.
        """
        top, inner, *_ = map(canonicalize_name, f"{path}.".split("."))
        family = [n for n in self._candidates if n.startswith(f"{top}-") or n == inner != top]
        closest = [n for n in family if n == inner or f"{n}-".startswith(f"{top}-{inner}-")]
        return [top, *closest] if family and top in self._candidates else []

    def _next_to_read(self, paths: Collection[str], optional: Collection[str]) -> list[str]:
        """The likeliest packages go first and alone, since each costs a download."""
        holders = {path: self._holder(path) for path in paths}
        unfound = [path for path in paths if not holders[path]]
        tops = {path.partition(".")[0].lower() for path in unfound}
        if not tops:
            return []
        likely = {name for p in unfound for name in (*self._stored_with(p), *_namesakes(p))}
        likeness = {
            name: _likeness(name, tops) + 2 * (name in likely)
            for name in self._candidates
            if name not in self._roots
        }
        is_optional = all(path in optional for path in unfound)
        taken = set(holders.values())
        waiting = [
            name
            for name in likeness
            if not is_optional
            or (name not in taken and (name in self._declared or likeness[name] >= ALIKE))
        ]
        waiting.sort(key=lambda n: (n in taken, -likeness[n] - (n in self._declared) / 2))
        missed = len(self._roots.keys() - taken)
        return waiting[: max(WHEELS_AT_ONCE, missed) if missed > 2 else len(tops)]

    def _stored_with(self, path: str) -> list[str]:
        """The packages that have the path in any stored release."""
        return [name for name, roots in self._stored.items() if _depth(path, roots)]

    @cached_property
    def _stored(self) -> dict[str, set[str]]:
        roots: dict[str, set[str]] = {}
        for summary in self._snapshots.store.summaries():
            if summary.name != PYTHON:
                roots.setdefault(summary.name, set()).update(summary.roots)
        return roots

    def _stored_roots(self, name: str, version: str | None = None) -> tuple[str, ...]:
        summaries = (s for s in self._snapshots.summaries(name) if version in (None, s.version))
        return tuple(sorted({root for summary in summaries for root in summary.roots}))

    def _read(self, name: str) -> tuple[str, ...]:
        """A pinned release that has no wheel most likely has the modules of another release."""
        if name == PYTHON:
            return tuple(sorted(self.standard))
        if roots := self._installed_roots(name):
            return roots
        failure = None
        for version in dict.fromkeys([self._pins.get(name), None]):
            try:
                return self._stored_roots(name, version) or self._wheel_roots(name, version)
            except (ApiwitnessError, InstallError) as error:
                failure = failure or error
        self._failures[name] = str(failure)
        return ()

    def _needs_wheel(self, name: str) -> bool:
        """Whether it is pinned, and nothing at hand lists its modules."""
        version, sources = self._pins.get(name), self._snapshots.sources
        if not version or name in (PYTHON, *self._installed, *sources.unfollowed):
            return False
        is_known = recall(_Roots, self._question(name, version), self._settings.cache)
        return not (self._settings.site or is_known or self._stored_roots(name, version))

    def _read_together(self, pins: Mapping[str, str]) -> None:
        """Remember the modules of several wheels, since starting uv costs more than a small one.

        Those that this fails for are then read one by one, which tells why.
        """
        if len(pins) < 2:
            return
        first = next(iter(pins))
        lacking = [first]
        try:
            if isinstance(job := self._snapshots.job(self._wanted(first, pins[first])), Job):
                with unpacked_beside(job, pins) as site:
                    for name, version in pins.items():
                        release = read_distribution(name, version, job.interpreter.minor, [site])
                        roots = _Roots(names=release.package.roots)
                        remember(roots, self._question(name, version), job.cache)
                return
        except InstallError as error:
            lacking = lacking_wheels(error)
        except (ApiwitnessError, OSError):
            return
        if not pins.keys().isdisjoint(lacking):
            self._read_together({name: pins[name] for name in pins if name not in lacking})

    def _question(self, name: str, version: str) -> object:
        return name, version, self._snapshots.sources.origin_of(name)

    def _installed_roots(self, name: str) -> tuple[str, ...]:
        if self._environment and (version := self._installed.get(name)):
            with contextlib.suppress(InstallError, OSError):  # its wheel is read instead
                sites = site_packages(self._environment)
                return read_distribution(name, version, "", sites).package.roots
        return ()

    @cached_property
    def _installed(self) -> dict[str, str]:
        return installed_versions(self._environment) if self._environment else {}

    def _wheel_roots(self, name: str, version: str | None) -> tuple[str, ...]:
        if self._settings.site:
            raise CouldNotFindOut(f"The site publishes no snapshot of {name}.")
        if name in self._snapshots.sources.unfollowed:
            raise CouldNotFindOut(self._snapshots.sources.refusal(name))
        wanted = self._wanted(name, version)

        def read() -> _Roots:
            if not isinstance(job := self._snapshots.job(wanted), Job):
                raise CouldNotFindOut(f"{name} {job.wanted.version}: {job.reason}")
            with unpacked(job) as release:
                return _Roots(names=release.package.roots)

        question = self._question(name, version or wanted.version)
        return remembered(_Roots, question, read, self._settings.cache).names

    def _wanted(self, name: str, version: str | None) -> SnapshotKey:
        if version:
            return self._snapshots.want(self._settings.package(name), [Version(version)])[0]
        declared = None if name in self._pins else self._declared.get(name)
        return self._snapshots.want_newest(declared or self._settings.package(name))


def _namesakes(path: str) -> Sequence[str]:
    """The names that a package would have if it were named after the path, the longest first."""
    parts = path.split(".")
    return [canonicalize_name("-".join(parts[:length])) for length in range(len(parts), 0, -1)]


def _depth(path: str, roots: Collection[str]) -> int:
    """How closely one of the roots holds the path; 0 if none does.

    A namespace such as `google` is held by any package that has a module in it.
    """
    inside = (1 + len(root) for root in roots if f"{path}.".startswith(f"{root}."))
    return max(inside, default=any(root.startswith(f"{path}.") for root in roots))


def _likeness(name: str, tops: Collection[str]) -> float:
    return max((top in name) + difflib.SequenceMatcher(None, name, top).ratio() for top in tops)
