"""The class `Lookup`, with a method for each look-up."""

import contextlib
import json
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from ..manifests.finding import find_project
from ..support.errors import CouldNotFindOut, InputError
from ..support.folders import checksum, default_cache, locate_store
from .answers import Events, Examples, History, Release, Results, Shown
from .cache import Builder, IndexCache, OpenBuilder, UnreadableSnapshot, read_json, write_json
from .catalogue import Catalogue
from .name_lookup import NameLookup
from .names import starts_in
from .packages import PackageSelector
from .releases import Choice, ReleaseSelector
from .search import match_expression, search

Answer = TypeVar("Answer")

CONFIG_FILES = ("apiwitness.toml", "pyproject.toml")
KINDS = (
    *("module", "class", "function", "method", "classmethod", "staticmethod", "property"),
    *("field", "enum-member", "attribute", "instance-attribute"),
)
MOST_RESULTS = 100
MOST_SET_ASIDE = 50
EXAMPLES = "SELECT example FROM examples(?) ORDER BY fails, bm25(examples, 0, 0, 3, 1) LIMIT ?"


class _Configuration(NamedTuple):
    """The part of the configuration that a look-up needs."""

    folder: str
    key: str = ""
    """It changes with the configuration's file."""
    store: str | None = None
    offline: bool = False
    examples: Sequence[str] = ()
    event_bases: Mapping[str, Sequence[str]] = {}


class Lookup:
    """Answers questions about a project's packages. It takes a snapshot that is not stored yet.

    Args:
        release: `name` or `name==version`. The default is the release that the project has
            installed or locked, of the package that a name belongs to.
        store: The store's folder or a published site's URL, if it is not the usual one.
        config: The configuration file, if it is not the project's.
        folder: The project's folder, if it is not the working one.
        cache: The cache's folder, if it is not the usual one.
        offline: Take no snapshot, and download nothing.
        builder: Opens what does the slow work, for a caller that has settings of its own.
        options: Tells apart the options that `builder` was given, if it has any of its own.

    Every method raises `CouldNotFindOut` if no snapshot can be had.
    """

    def __init__(
        self,
        release: str | None = None,
        store: str | os.PathLike[str] | None = None,
        config: str | None = None,
        folder: str | os.PathLike[str] = ".",
        cache: str | os.PathLike[str] | None = None,
        *,
        offline: bool = False,
        builder: OpenBuilder | None = None,
        options: str = "",
    ) -> None:
        self._release = release
        project = find_project(folder)
        cached = os.path.abspath(cache or default_cache())

        @contextlib.contextmanager
        def own_builder() -> Iterator[Builder]:
            from ..manifests.config.settings import load_settings
            from .indexing.builder import IndexBuilder

            given: dict[str, Any] = {
                "cache": Path(cached),
                "store": site or place,
                "offline": offline,
            }
            yield IndexBuilder(load_settings(Path(file) if file else None, Path(project), **given))

        file = config and os.path.abspath(config)
        self._cache = IndexCache(cached, builder or own_builder)
        self._configured = configured = _configuration(config, project, self._cache.folder)
        chosen = store or os.environ.get("APIWITNESS_STORE") or configured.store
        place, site = locate_store(chosen, cached)
        self._catalogue = Catalogue(
            place, site, configured.folder, configured.key + options, self._cache
        )
        self._selector = ReleaseSelector(
            self._catalogue, self._cache, offline or configured.offline
        )
        self._packages = PackageSelector(self._catalogue, self._cache, self._selector)

    def query_api(
        self, query: str, limit: int = 5, kind: str | None = None, module: str | None = None
    ) -> Results:
        """Search the API by name, or by plain words if you do not know what a thing is called.

        Args:
            query: A name, or words that describe it.
            limit: How many results, at most.
            kind: Only this kind of symbol, such as class, function or method.
            module: Only what is under this module.
        """
        if kind is not None and kind not in KINDS:
            raise InputError(f"{kind!r} is not a kind of symbol. Use one of: {', '.join(KINDS)}.")
        return self._answer(self._search, query, _bounded(limit), kind, module)

    def get_method_signature(self, name: str) -> Shown:
        """Get the verified signature and documentation of a class, function, method or field.

        If the name is not there, `found` is false, and `present` and `suggestions` say where it was
        and what to use.

        Args:
            name: A full path, or a short name such as `Client` or `Client.get`.
        """
        return self._answer(lambda: self._name(name).shown())

    def search_examples(self, query: str, limit: int = 3) -> Examples:
        """Find example code, each piece checked against the release. Those that fail come last.

        Args:
            query: A name, or words that describe the task.
            limit: How many examples, at most.
        """
        return self._answer(self._examples, query, _bounded(limit))

    def history(self, name: str) -> History:
        """List the stored releases that have a name, and each change to it.

        Args:
            name: A full path, or a short name such as `Client` or `Client.get`.
        """
        return self._answer(lambda: self._name(name).history())

    def events(self, bases: Sequence[str] = ()) -> Events:
        """List the event classes, with their discriminators and fields.

        Args:
            bases: Classes whose subclasses are the events. Default: the configured ones, else those
                that the release was stored with.
        """
        return self._answer(self._events, bases)

    def snapshots_of(self, modules: Sequence[str]) -> tuple[dict[str, Release], dict[str, str]]:
        """The releases that supply some modules, by their snapshots' paths; and for each other
        module, why there is none."""
        releases, lacking = {}, {}
        for module in modules:
            try:
                choice = self._answer(self._for_module, module)
                releases[self._file_of(choice)] = self._selector.about(choice)
            except CouldNotFindOut as error:
                lacking[module] = str(error)
        return releases, lacking

    def close(self) -> None:
        """Let go of the index files. A later call opens them again."""
        self._cache.close()

    def _answer(self, question: Callable[..., Answer], *arguments: object) -> Answer:
        """Ask again each time that a snapshot proves unreadable and is set aside."""
        for _ in range(MOST_SET_ASIDE):
            try:
                return question(*arguments)
            except UnreadableSnapshot:
                self._catalogue.renew()
        raise CouldNotFindOut(
            f"Too many snapshots in {self._catalogue.store} cannot be read. Check --store."
        )

    def _name(self, name: str) -> NameLookup:
        return NameLookup(name, self._for_name(name), self._catalogue, self._cache, self._selector)

    def _search(self, query: str, limit: int, kind: str | None, module: str | None) -> Results:
        choices, left_out = self._for_words(query, module)
        hits = search(self._cache, [one.names for one in choices], query, limit, kind, module)
        packages = list(dict.fromkeys(hit["package"] for hit in hits))
        first = next((one for one in choices if [one.package] == packages[:1]), choices[0])
        notes = [note for one in choices if one is not first for note in one.notes]
        about = self._selector.about(first)
        about["notes"] += notes
        searched = [f"{one.package}=={one.names.release['version']}" for one in choices]
        return {**about, "results": hits, "searched": searched, "not_searched": left_out}

    def _examples(self, query: str, limit: int) -> Examples:
        choices, _ = self._for_words(query, None)
        if choices[1:]:  # a package's names say more of what it is for than its examples do
            hits = search(self._cache, [one.names for one in choices], query, MOST_RESULTS)
            order = [hit["package"] for hit in hits]
            choices.sort(key=lambda one: [*order, one.package].index(one.package))
        values, files = (match_expression(query), limit), self._example_files()
        found = (
            (one, self._cache.query("examples", [one.names.release], EXAMPLES, values, files))
            for one in (choices if values[0] else ())
        )
        choice, rows = next((pair for pair in found if pair[1]), (choices[0], []))
        about = self._selector.about(choice)
        about["notes"] += [note for one in choices if one is not choice for note in one.notes]
        return {**about, "examples": [json.loads(example) for (example,) in rows]}

    def _events(self, bases: Sequence[str]) -> Events:
        configured = self._configured.event_bases
        if bases or self._release:
            choice = self._for_name(bases[0] if bases else "")
        else:
            choice = self._packages.for_events([name for name in configured if configured[name]])
        release = choice.names.release
        bases = bases or configured.get(choice.package) or release["event_bases"]
        if not bases:
            raise InputError(
                f"No event base is known for {choice.package}. "
                "Give one with --event-base, or set event_bases in apiwitness.toml."
            )
        rows = self._cache.query("events", [release], "SELECT event FROM events", (), bases)
        return {**self._selector.about(choice), "events": [json.loads(event) for (event,) in rows]}

    def _for_name(self, name: str) -> Choice:
        return (
            self._selector.asked(self._release) if self._release else self._packages.for_name(name)
        )

    def _for_module(self, module: str) -> Choice:
        choice = (
            self._selector.asked(self._release)
            if self._release
            else self._packages.for_module(module)
        )
        if choice is None or not any(
            starts_in([root], module) or starts_in([module], root)
            for release in self._catalogue.releases(choice.package)
            for root in release["roots"]
        ):
            raise CouldNotFindOut(f"It is not in {self._release or 'any package here'}.")
        choice.names.exact(module)  # finds out if the snapshot is unreadable
        return choice

    def _file_of(self, choice: Choice) -> str:
        slot = choice.names.release["slot"]
        if not os.path.exists(path := os.path.join(self._catalogue.store, slot)):
            with self._cache.building() as builder:
                builder.fetch(slot)
        return path

    def _for_words(self, words: str, module: str | None) -> tuple[list[Choice], list[str]]:
        if self._release:
            return [self._selector.asked(self._release)], []
        if module and (package := self._packages.owner_of(f"{module.strip('.')}.")):
            return [self._selector.default(package)], []
        return self._packages.for_words(words)

    def _example_files(self) -> list[list[object]]:
        files: list[list[object]] = []
        for folder in self._configured.examples:
            top = os.path.join(self._configured.folder, folder)
            if not os.path.isdir(top):
                raise InputError(
                    f"The configured examples folder {folder} does not exist. Correct `examples`."
                )
            times = [
                os.lstat(os.path.join(parent, name)).st_mtime_ns
                for parent, _, names in os.walk(top)
                for name in names
            ]
            files.append([top, len(times), max(times, default=0)])
        return files


def _configuration(config: str | None, project: str, cache: Path) -> _Configuration:
    """Validating the file takes longer than a look-up, so the result is kept until it changes."""
    usual = (os.path.join(project, name) for name in CONFIG_FILES)
    if not (found := config or next(filter(os.path.isfile, usual), None)):
        return _Configuration(project)
    path, key = Path(os.path.abspath(found)), ""
    with contextlib.suppress(OSError):  # loading it says what is wrong
        key = checksum(f"{path} {path.stat().st_size} {path.stat().st_mtime_ns}")
    if kept := read_json(cache / f"config-{key}"):
        return _Configuration(**kept)
    from ..manifests.config.models import load_config

    loaded = load_config(Path(found))
    store = loaded.store
    if store and "://" not in store:
        store = str(path.parent / os.path.expanduser(store))
    bases = {package.name: package.event_bases for package in loaded.packages}
    read = _Configuration(str(path.parent), key, store, loaded.offline, loaded.examples, bases)
    if not {"@", "?"}.intersection(loaded.store or ""):  # credentials go in no file of ours
        with contextlib.suppress(OSError):
            write_json(cache / f"config-{key}", read._asdict())
    return read


def _bounded(limit: int) -> int:
    if not 1 <= limit <= MOST_RESULTS:
        raise InputError(f"The limit must be from 1 to {MOST_RESULTS}, not {limit}.")
    return limit
