"""The look-ups themselves."""

from __future__ import annotations

import json
import os

from ..declarations.finding import find_project
from ..errors import CouldNotFindOut, InputError
from ..support.folders import default_cache, locate_store
from ..support.installed import canonical_name, installed_release
from ..support.standard import PYTHON
from .builder import build_in_child
from .indexes import Indexes, index_folder
from .names import Match, Names
from .searching import search, suggest
from .surroundings import Surroundings
from .timeline import Timeline, since
from .words import match_expression

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

    from .answers import Entry, Events, Examples, History, Release, Results, Shown
    from .indexes import Stored

KINDS = (
    *("module", "class", "function", "method", "classmethod", "staticmethod", "property"),
    *("field", "enum-member", "attribute", "instance-attribute"),
)
MOST_RESULTS = 100
EXAMPLES = "SELECT example FROM examples(?) ORDER BY fails, bm25(examples, 0, 0, 3, 1) LIMIT ?"


class Lookup:
    """Answers questions about stored releases. `apiwitness run` stores them.

    Args:
        release: `name` or `name==version`. The default is the newest stored release of the package
            that a name belongs to, else of the configured package, else of the one stored last.
        store: The store's folder or a published site's URL, if it is not the usual one.
        config: The configuration file, if it is not the project's.
        folder: The project's folder, if it is not the working one.
        cache: The cache's folder, if it is not the usual one.

    Every method raises `CouldNotFindOut` if that release is not stored.
    """

    def __init__(
        self,
        release: str | None = None,
        store: str | os.PathLike[str] | None = None,
        config: str | None = None,
        folder: str | os.PathLike[str] = ".",
        cache: str | os.PathLike[str] | None = None,
    ) -> None:
        self._release = release
        self._folder = find_project(folder)
        cached = os.fspath(cache or default_cache())
        indexes = index_folder(cached)
        self._configured = Surroundings(config, self._folder, indexes)
        chosen = store or os.environ.get("APIWITNESS_STORE") or self._configured.store
        place, site = locate_store(chosen, cached)
        self._indexes = Indexes(
            place,
            indexes,
            site,
            lambda orders: build_in_child(
                {"store": place, "site": site, "cache": cached, "orders": orders}
            ),
            self._folder,
        )
        self._installed: dict[str, str | None] = {}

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
        names = self._names_for(query)
        stored = [] if self._release else self._by_preference(self._indexes.packages())
        others = [each[0]["name"] for each in stored if each[0]["name"] != names.release["name"]]
        return {
            **self._about(names),
            "results": search(self._indexes, names, query, _bounded(limit), kind, module),
            "not_searched": others,
        }

    def get_method_signature(self, name: str) -> Shown:
        """Get the verified signature and documentation of a class, function, method or field.

        If the name is not there, `found` is false, and `present` and `suggestions` say where it was
        and what to use.

        Args:
            name: A full path, or a short name such as `Client` or `Client.get`.
        """
        names = self._names_for(name)
        timeline = Timeline(self._indexes, names.release["name"])
        match, *others = names.find(name)
        path = self._path_of(name, match, timeline)
        presence = timeline.presence(path)
        present = [version for version, state in presence.items() if state == "present"]
        shown: Any = dict(self._about(names))
        shown.update(path=path, present=present, stored=list(presence), certain=True, found=True)
        if match.key or match.presence == "present":
            shown.update(names.entry(match.key) if match.key else _undescribed(path))
            shown.update(
                since=since(presence, names.release["version"]),
                namesakes=_namesakes(match, others, names),
            )
            if shown["kind"] not in ("class", "function", "module"):
                shown["path"] = (
                    path  # an inherited member goes under the class that was asked about
                )
        else:
            certain = match.presence == "absent" and not self._may_be_unstored(
                path, names, timeline
            )
            shown.update(found=False, certain=certain, suggestions=suggest(names, match))
        answer: Shown = shown
        return answer

    def search_examples(self, query: str, limit: int = 3) -> Examples:
        """Find example code, each piece checked against the release. Those that fail come last.

        Args:
            query: A name, or words that describe the task.
            limit: How many examples, at most.
        """
        names = self._names_for(query)
        expression = match_expression(query)
        values = expression, _bounded(limit)
        rows = (
            self._indexes.query(
                "examples", [names.release], EXAMPLES, values, self._example_files()
            )
            if expression
            else []
        )
        return {**self._about(names), "examples": [json.loads(example) for (example,) in rows]}

    def history(self, name: str) -> History:
        """List the stored releases that have a name, and each change to it.

        Args:
            name: A full path, or a short name such as `Client` or `Client.get`.
        """
        names = self._names_for(name)
        timeline = Timeline(self._indexes, names.release["name"])
        match = names.find(name)[0]
        path = self._path_of(name, match, timeline)
        presence = timeline.presence(path)
        if self._may_be_unstored(path, names, timeline):
            presence = dict.fromkeys(presence, "unknown")
        history: Any = {
            **self._about(names),
            "path": path,
            "stored": list(presence),
            "present": [version for version, state in presence.items() if state == "present"],
            "unverified": [version for version, state in presence.items() if state == "unknown"],
            "changes": timeline.changes(path),
        }
        if match.presence == "absent":
            history["suggestions"] = suggest(names, match)
        answer: History = history
        return answer

    def events(self, bases: Sequence[str] = ()) -> Events:
        """List the event classes, with their discriminators and fields.

        Args:
            bases: Classes whose subclasses are the events. Default: the configured ones, else those
                that the release was stored with.
        """
        names = self._names_for(bases[0] if bases else "")
        configured = self._configured.event_bases.get(names.release["name"])
        bases = bases or configured or names.release["event_bases"]
        if not bases:
            raise InputError(
                f"No event base is known for {names.release['name']}. "
                "Give one with --event-base, or set event_bases in apiwitness.toml."
            )
        rows = self._indexes.query("events", [names.release], "SELECT event FROM events", (), bases)
        return {**self._about(names), "events": [json.loads(event) for (event,) in rows]}

    def snapshot_file(self, name: str = "") -> str:
        """The path of the snapshot that answers for a name."""
        return self._indexes.snapshot_file(self._names_for(name).release)

    def close(self) -> None:
        """Let go of the index files. A later call opens them again."""
        self._indexes.close()

    def _path_of(self, name: str, match: Match, timeline: Timeline) -> str:
        return (timeline.former_path(name) if match.presence == "absent" else None) or match.path

    def _may_be_unstored(self, path: str, names: Names, timeline: Timeline) -> bool:
        """Whether a path starts with what could be another package, of which nothing is known."""
        first, dot, _ = path.partition(".")
        tops = [root.partition(".")[0].lower() for root in names.release["roots"]]
        is_foreign = bool(dot) and first.islower() and first not in tops
        return is_foreign and not self._release and not timeline.former_path(first)

    def _about(self, names: Names) -> Release:
        package, version = names.release["name"], names.release["version"]
        if package not in self._installed:
            self._installed[package] = installed_release(package, self._folder)
        installed = self._installed[package]
        return {
            "package": package,
            "version": version,
            "installed": None if installed == version else installed,
        }

    def _names_for(self, name: str) -> Names:
        packages = self._indexes.packages()
        if self._release:
            return Names(self._indexes, _chosen(self._release, packages, self._indexes.site))
        if not packages:
            raise CouldNotFindOut(
                f"No snapshot is stored in {self._indexes.store}. Check --store, "
                "where a site's address starts with https://, or make one, as in: "
                "apiwitness run 'httpx==0.28.1'"
            )
        ordered = self._by_preference(packages)
        newest = [Names(self._indexes, releases[-1]) for releases in ordered]
        dotted = f"{name.strip().lower()}."
        by_root = (
            names
            for names, releases in zip(newest, ordered, strict=True)
            if any(dotted.startswith(f"{root.lower()}.") for r in releases for root in r["roots"])
        )
        is_name = len(newest) > 1 and len(name.split()) == 1
        # The standard library has something by most short names, which is seldom what is meant.
        rivals = [newest[0], *(names for names in newest[1:] if names.release["name"] != PYTHON)]
        by_name = (names for names in rivals if is_name and names.find(name)[0].key)
        return next(by_root, None) or next(by_name, newest[0])

    def _by_preference(self, packages: dict[str, list[Stored]]) -> list[list[Stored]]:
        configured = self._configured.event_bases
        order = sorted(packages, key=lambda name: (name not in configured, name == PYTHON))
        return [packages[name] for name in order]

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


def _chosen(release: str, packages: dict[str, list[Stored]], site: str | None) -> Stored:
    name, _, version = release.replace(" ", "").partition("==")
    stored = packages.get(canonical_name(name.partition("[")[0]), [])
    fitting = [one for one in stored if version in ("", one["version"])]
    if not fitting:
        from ..config.models import parse_requirement

        try:
            requirement = parse_requirement(release)
        except ValueError as error:
            raise InputError(f"{error}.") from error
        stored = packages.get(canonical_name(requirement.name), [])
        fitting = [
            one
            for one in stored
            if requirement.specifier.contains(one["version"], prereleases=True)
        ]
    if not fitting and site:
        raise CouldNotFindOut(
            f"The site has no snapshot of {release}. Make one here, without --store: "
            f"apiwitness run '{release}'"
        )
    if not fitting:
        raise CouldNotFindOut(
            f"No snapshot of {release} is stored. Make one with: apiwitness run '{release}'"
        )
    return fitting[-1]


def _bounded(limit: int) -> int:
    if not 1 <= limit <= MOST_RESULTS:
        raise InputError(f"The limit must be from 1 to {MOST_RESULTS}, not {limit}.")
    return limit


def _undescribed(path: str) -> Entry:
    return {
        "path": path,
        "kind": "attribute",
        "status": "explained",
        "public": False,
        "signature": path.rpartition(".")[2],
        "summary": "",
        "how_known": "seen at run time; it belongs to another distribution, so it is not described",
        "doc": None,
        "deprecated": None,
        "source": None,
        "aliases": [],
        "bases": [],
        "parameters": [],
        "fields": [],
        "members": [],
    }


def _namesakes(match: Match, others: list[Match], names: Names) -> list[str]:
    """The other public things that the same short name could have meant."""
    name = "." + match.path.rpartition(".")[2]
    keys = {
        other.path: other.key
        for other in others
        if other.path.endswith(name) and other.key != match.key
    }
    return [path for path, key in list(keys.items())[:5] if key and names.entry(key)["public"]]
