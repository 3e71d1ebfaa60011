"""Find the package of an environment that supplies each import."""

import difflib
from collections.abc import Collection, Iterable

from packaging.utils import canonicalize_name

from ...analysis.flow.references import is_under
from .end import End

AT_ONCE = 8
ALIKE = 0.6


class Providers:
    """The import names of one end's packages. A wheel is only opened where names do not tell."""

    def __init__(self, end: End, standard: Collection[str]) -> None:
        """`standard` are the standard library's modules, which no package is asked for."""
        self._end = end
        self._standard = standard
        self.roots: dict[str, tuple[str, ...]] = {}

    def of(
        self, paths: Iterable[str], likely: Collection[str] = (), doubtful: Collection[str] = ()
    ) -> dict[str, str]:
        """The package of each dotted path that has one. The `likely` ones are tried first.

        `doubtful` paths may well have none, and are sought only in likely or like-named packages.
        """
        pins = self._end.pins
        paths = {path for path in paths if _top(path) not in self._standard}
        found: dict[str, str] = {
            p: name for p in paths if (name := canonicalize_name(_top(p))) in pins
        }
        while True:
            found |= {
                p: name for name, roots in self.roots.items() for p in paths if is_under(p, roots)
            }
            tops = {_top(path).lower() for path in paths - found.keys()}
            waiting = [
                name for name in pins if name not in self.roots and name not in found.values()
            ]
            if tops and all(path in doubtful for path in paths - found.keys()):
                waiting = [n for n in waiting if n in likely or _likeness(n, tops) >= ALIKE]
            if not (tops and waiting):
                return found
            waiting.sort(key=lambda name: -_likeness(name, tops) - (name in likely) / 2)
            # The likeliest go alone, since each costs a download.
            self._look_at(waiting[: AT_ONCE if len(self.roots) > len(found) + 2 else len(tops)])

    def roots_like(self, modules: Collection[str]) -> set[str]:
        """The import names of the packages that may stand in for these standard modules.

        Such a package is named for its module, as `legacy-cgi` is, but for `distutils`'s.
        """
        marks = {"setuptools" if module == "distutils" else module.lower() for module in modules}
        waiting = (name for name in self._end.pins if name not in self.roots)
        self._look_at([name for name in waiting if any(mark in name for mark in marks)])
        return {root for roots in self.roots.values() for root in roots}

    def _look_at(self, names: list[str]) -> None:
        end = self._end
        pinned = [end.settings.package(f"{name}=={end.pins[name]}") for name in names]
        self.roots |= end.snapshots.roots(pinned)
        if unbuilt := [end.settings.package(name) for name in names if not self.roots[name]]:
            self.roots |= end.snapshots.roots(unbuilt)  # another release may have a wheel


def _top(path: str) -> str:
    return path.partition(".")[0]


def _likeness(name: str, tops: Collection[str]) -> float:
    return max((top in name) + difflib.SequenceMatcher(None, name, top).ratio() for top in tops)
