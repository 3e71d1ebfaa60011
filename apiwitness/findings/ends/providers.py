"""Find the package of an environment that supplies each import."""

from collections.abc import Collection, Iterable

from ...snapshots.finder import PackageFinder
from .end import End


class Providers:
    """The import names of one end's packages."""

    def __init__(self, end: End, standard: Collection[str]) -> None:
        self._end = end

    def of(
        self, paths: Iterable[str], likely: Collection[str] = (), doubtful: Collection[str] = ()
    ) -> dict[str, str]:
        """The package of each dotted path that has one."""
        found = self._finder(likely).find(paths, doubtful).items()
        return {p: s.package for p, s in found if s.package and s.package in self._end.pins}

    def roots_like(self, modules: Collection[str]) -> set[str]:
        """The import names of the packages that may stand in for these standard modules."""
        return self._finder(()).backport_names(modules)

    def _finder(self, likely: Collection[str]) -> PackageFinder:
        end = self._end
        declared = map(end.settings.package, likely)
        return PackageFinder(end.snapshots, end.settings, end.progress, end.pins, declared)
