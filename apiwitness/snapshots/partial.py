"""Partial snapshots: which modules of a large release are examined, and how more are added."""

import contextlib
import dataclasses
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator

from reconcile.api import Api
from reconcile.outlines import COMPILED, Unexamined, imported_by, modules_along
from reconcile.snapshot import Snapshot

from ..environments.distribution import Distribution
from ..support.errors import ApiwitnessError

# Of a release's source. Beyond these, too little is saved to risk taking the snapshot once more.
FIRST_SHARE, LARGEST_SHARE = 0.7, 0.85
MOST_WIDENINGS = 3
STUB = "# The stub of this module follows.\n"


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
        self._release, self._importable = release, set(release.importable)
        self._texts = {} if paths is None else {name: self._text(name) for name in release.modules}
        self._size = sum(map(len, self._texts.values()))
        share = FIRST_SHARE if is_first else LARGEST_SHARE
        self._most = share * self._size if whole_kb else self._size
        self._reached: set[str] = set()
        self._is_whole = self._size <= whole_kb << 10
        # Nothing shows what is in these, and beside their package they cost next to nothing.
        self._compiled = defaultdict(list)
        for name in (name for name, text in self._texts.items() if text == COMPILED):
            self._compiled[name.rpartition(".")[0]].append(name)
        alone = self._compiled[""] and Unexamined(self._texts).exported_unread
        self.add([*(paths or ()), *(name for name in self._compiled[""] if name in alone)])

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
                waiting += (*self._imported_by(name), *self._compiled[name])
                size += len(self._texts[name])
            self._is_whole = size > self._most

    def add_names(self, names: Collection[str]) -> None:
        """Take in the modules that may have one of these names at their top."""
        rest = Unexamined(self._rest if names and not self._is_whole else {})
        self.add(module for name in names for module in rest.binding(name, at_top=True))

    @property
    def _rest(self) -> dict[str, str]:
        return {name: text for name, text in self._texts.items() if name not in self._reached}

    def _imported_by(self, module: str) -> Iterator[str]:
        """A stub lists the modules that are loaded on demand too. It needs only those it uses."""
        modules = self._release.modules
        is_package = modules[module].get("package", False)
        source, _, stub = self._texts[module].partition(STUB)
        yield from imported_by(module, is_package, source)
        for path in imported_by(module, is_package, stub):
            parent, _, name = path.rpartition(".")
            is_listed = parent == module and path in modules and f"{name}." not in stub
            if not is_listed or f"{name} import" in stub:
                yield path

    @property
    def part(self) -> Distribution:
        """The release as the witnesses are to see it."""
        release, reached = self._release, self._reached
        if self._is_whole or len(reached) == len(release.modules):
            return release
        return dataclasses.replace(
            release,
            package=release.package.model_copy(update={"unexamined": self._rest}),
            modules={name: files for name, files in release.modules.items() if name in reached},
            importable=[name for name in release.importable if name in reached],
        )

    def _text(self, module: str) -> str:
        files, text = self._release.modules[module], ""
        for file, start in ((files.get("source"), ""), (files.get("stub"), STUB)):
            with contextlib.suppress(OSError):  # the static witness will say so
                if file:
                    content = (self._release.site / file).read_bytes()
                    text += start + content.decode(errors="replace") + "\n"
        is_compiled = not (text or files.get("package")) and module in self._importable
        return COMPILED if is_compiled else text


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
