"""The class `Lookup`, with a method for each look-up."""

from __future__ import annotations

import os

from ..manifests.finding import find_project
from ..support.errors import CouldNotFindOut, InputError
from ..support.folders import default_cache, locate_store
from .builder import build_in_child
from .catalogue import Catalogue
from .indexes import Indexes, SetAside, index_folder
from .inquiry import Inquiry
from .names import starts_in
from .picking import Picker
from .supply import Choice, Supply
from .surroundings import Surroundings

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import Any, TypeVar

    from .answers import Events, Examples, History, Release, Results, Shown
    from .builder import Build

    Answer = TypeVar("Answer")

KINDS = (
    *("module", "class", "function", "method", "classmethod", "staticmethod", "property"),
    *("field", "enum-member", "attribute", "instance-attribute"),
)
MOST_RESULTS = 100
MOST_SET_ASIDE = 50
EXAMPLES = "SELECT example FROM examples(?) ORDER BY fails, bm25(examples, 0, 0, 3, 1) LIMIT ?"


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
        build: What does the heavy work, in place of a child process.
        options: Tells apart the options that `build` was given, if it has any of its own.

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
        build: Build | None = None,
        options: str = "",
    ) -> None:
        self._release = release
        project = find_project(folder)
        cached = os.path.abspath(cache or default_cache())
        indexes = index_folder(cached)
        self._configured = configured = Surroundings(config, project, indexes)
        chosen = store or os.environ.get("APIWITNESS_STORE") or configured.store
        place, site = locate_store(chosen, cached)
        request: Any = {"folder": project, "store": site or place, "cache": cached}
        request.update(config=config and os.path.abspath(config), offline=offline)
        build = build or (lambda orders: build_in_child({**request, "orders": orders}))  # type: ignore[typeddict-item]
        self._indexes = Indexes(indexes, build)
        self._catalogue = Catalogue(
            place, site, configured.folder, indexes, configured.key + options, build
        )
        self._supply = Supply(self._catalogue, self._indexes, offline or configured.offline)
        self._picker = Picker(self._catalogue, self._indexes, self._supply)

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
        return self._answer(lambda: self._inquiry(name).shown())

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
        return self._answer(lambda: self._inquiry(name).history())

    def events(self, bases: Sequence[str] = ()) -> Events:
        """List the event classes, with their discriminators and fields.

        Args:
            bases: Classes whose subclasses are the events. Default: the configured ones, else those
                that the release was stored with.
        """
        return self._answer(self._events, bases)

    def snapshot_file(self, name: str = "") -> str:
        """The path of the snapshot that answers for a name."""
        return self._file_of(self._answer(self._for_name, name))

    def snapshots_of(self, modules: Sequence[str]) -> tuple[dict[str, Release], dict[str, str]]:
        """The releases that supply some modules, by their snapshots' paths; and for each other
        module, why there is none."""
        releases, lacking = {}, {}
        for module in modules:
            try:
                choice = self._answer(self._for_module, module)
                releases[self._file_of(choice)] = self._supply.about(choice)
            except CouldNotFindOut as error:
                lacking[module] = str(error)
        return releases, lacking

    def close(self) -> None:
        """Let go of the index files. A later call opens them again."""
        self._indexes.close()

    def _answer(self, question: Callable[..., Answer], *arguments: object) -> Answer:
        """Ask again each time that a snapshot proves unreadable and is set aside."""
        for _ in range(MOST_SET_ASIDE):
            try:
                return question(*arguments)
            except SetAside:
                self._catalogue.renew()
        raise CouldNotFindOut(
            f"Too many snapshots in {self._catalogue.store} cannot be read. Check --store."
        )

    def _inquiry(self, name: str) -> Inquiry:
        return Inquiry(name, self._for_name(name), self._catalogue, self._indexes, self._supply)

    def _search(self, query: str, limit: int, kind: str | None, module: str | None) -> Results:
        from .searching import search

        choices, left_out = self._for_words(query, module)
        hits = search(self._indexes, [one.names for one in choices], query, limit, kind, module)
        packages = list(dict.fromkeys(hit["package"] for hit in hits))
        first = next((one for one in choices if [one.package] == packages[:1]), choices[0])
        notes = [note for one in choices if one is not first for note in one.notes]
        about = self._supply.about(first)
        about["notes"] += notes
        searched = [f"{one.package}=={one.names.release['version']}" for one in choices]
        return {**about, "results": hits, "searched": searched, "not_searched": left_out}

    def _examples(self, query: str, limit: int) -> Examples:
        import json

        from .searching import search
        from .words import match_expression

        choices, _ = self._for_words(query, None)
        if choices[1:]:  # a package's names say more of what it is for than its examples do
            hits = search(self._indexes, [one.names for one in choices], query, MOST_RESULTS)
            order = [hit["package"] for hit in hits]
            choices.sort(key=lambda one: [*order, one.package].index(one.package))
        values, files = (match_expression(query), limit), self._example_files()
        found = (
            (one, self._indexes.query("examples", [one.names.release], EXAMPLES, values, files))
            for one in (choices if values[0] else ())
        )
        choice, rows = next((pair for pair in found if pair[1]), (choices[0], []))
        about = self._supply.about(choice)
        about["notes"] += [note for one in choices if one is not choice for note in one.notes]
        return {**about, "examples": [json.loads(example) for (example,) in rows]}

    def _events(self, bases: Sequence[str]) -> Events:
        import json

        configured = self._configured.event_bases
        if bases or self._release:
            choice = self._for_name(bases[0] if bases else "")
        else:
            choice = self._picker.for_events([name for name in configured if configured[name]])
        release = choice.names.release
        bases = bases or configured.get(choice.package) or release["event_bases"]
        if not bases:
            raise InputError(
                f"No event base is known for {choice.package}. "
                "Give one with --event-base, or set event_bases in apiwitness.toml."
            )
        rows = self._indexes.query("events", [release], "SELECT event FROM events", (), bases)
        return {**self._supply.about(choice), "events": [json.loads(event) for (event,) in rows]}

    def _for_name(self, name: str) -> Choice:
        return self._supply.asked(self._release) if self._release else self._picker.for_name(name)

    def _for_module(self, module: str) -> Choice:
        choice = (
            self._supply.asked(self._release) if self._release else self._picker.for_module(module)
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
            self._indexes.build([{"kind": "fetch", "slot": slot}])
        return path

    def _for_words(self, words: str, module: str | None) -> tuple[list[Choice], list[str]]:
        if self._release:
            return [self._supply.asked(self._release)], []
        if module and (package := self._picker.owner_of(f"{module.strip('.')}.")):
            return [self._supply.default(package)], []
        return self._picker.for_words(words)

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


def _bounded(limit: int) -> int:
    if not 1 <= limit <= MOST_RESULTS:
        raise InputError(f"The limit must be from 1 to {MOST_RESULTS}, not {limit}.")
    return limit
