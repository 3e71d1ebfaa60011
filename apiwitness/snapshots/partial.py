"""Partial snapshots: which modules of a large release are examined, and how more are added."""

import contextlib
import dataclasses
from collections.abc import Callable, Collection, Iterable

from reconcile.api import Api
from reconcile.outlines import imported_by, modules_along
from reconcile.snapshot import Snapshot

from ..environments.distribution import Distribution
from ..support.errors import ApiwitnessError

# Of a release's source. Beyond these, too little is saved to risk taking the snapshot once more.
FIRST_SHARE, LARGEST_SHARE = 0.4, 0.7
MOST_WIDENINGS = 3


class Scope:
    """The modules that some paths lead through, with all that those import outside functions."""

    def __init__(
        self,
        release: Distribution,
        paths: Iterable[str] | None,
        whole_kb: int,
        is_first: bool = True,
    ) -> None:
        """It is the whole release without `paths`, or if that has at most `whole_kb` of source."""
        self._release = release
        self._texts = {} if paths is None else {name: self._text(name) for name in release.modules}
        self._size = sum(map(len, self._texts.values()))
        share = FIRST_SHARE if is_first else LARGEST_SHARE
        self._most = share * self._size if whole_kb else self._size
        self._reached: set[str] = set()
        self._is_whole = self._size <= whole_kb << 10
        self.add(paths or ())

    def add(self, paths: Iterable[str]) -> None:
        """Take in further paths."""
        modules, waiting = self._release.modules, list(paths)
        size = sum(len(self._texts[name]) for name in self._reached)
        while waiting and not self._is_whole:
            path = waiting.pop()
            if path.endswith(".*"):  # `__all__` may name submodules
                text, package = self._texts.get(path[:-2], ""), path[:-1]
                inside = (name for name in modules if name.startswith(package))
                waiting += (name for name in inside if name.removeprefix(package) in text)
            for name in set(modules_along(path, modules)) - self._reached:
                self._reached.add(name)
                text = self._texts[name]
                waiting += imported_by(name, modules[name].get("package", False), text)
                size += len(text)
            self._is_whole = size > self._most

    @property
    def part(self) -> Distribution:
        """The release as the witnesses are to see it."""
        release, reached = self._release, self._reached
        if self._is_whole or len(reached) == len(release.modules):
            return release
        rest = {name: text for name, text in self._texts.items() if name not in reached}
        return dataclasses.replace(
            release,
            package=release.package.model_copy(update={"unexamined": rest}),
            modules={name: files for name, files in release.modules.items() if name in reached},
            importable=[name for name in release.importable if name in reached],
        )

    def _text(self, module: str) -> str:
        files, text = self._release.modules[module], ""
        for file in filter(None, (files.get("source"), files.get("stub"))):
            with contextlib.suppress(OSError):  # the static witness will say so
                text += (self._release.site / file).read_bytes().decode(errors="replace") + "\n"
        return text


class Widener:
    """Takes one partial snapshot again, with more modules. After a few times it takes it whole."""

    def __init__(self, take: Callable[[Collection[str] | None], Snapshot | None]) -> None:
        """`take` is given the paths that must be reached, or None for all."""
        self._take = take
        self._asked: list[Collection[str]] = []
        self._has_failed = False

    def __call__(self, modules: Collection[str]) -> Api | None:
        """The API with these modules too, if it can be had."""
        wider = None
        if not self._has_failed:
            self._asked.append(modules)
            is_last = len(self._asked) > MOST_WIDENINGS
            with contextlib.suppress(ApiwitnessError):
                wider = self._take(None if is_last else set().union(*self._asked))
        self._has_failed = wider is None
        return wider.api if wider else None
