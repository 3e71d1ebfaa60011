"""A site's files besides its snapshots and manifest: pages, feed, badges and schemas."""

import functools
import hashlib
import json
import re
import uuid
from collections.abc import Callable
from datetime import UTC, datetime
from importlib import resources
from itertools import pairwise
from typing import Any, NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup
from pydantic import BaseModel

from reconcile.snapshot import Record
from reconcile.symbols import FORMAT, Frozen, Package, Symbol

from ...snapshots.store.manifest import Manifest, SitePackage
from ...support.redaction import printable
from ...support.words import count, local_name
from ..changes import change_lines
from ..docstrings import blocks_of, summary_of
from ..markdown import CODE_SPAN
from .comparisons import ComparisonFile, change_data, for_reading, pack, without_hashes
from .package_page import PackagePage, ReleaseEntry

ASSETS = ("report.css", "report.js", "icon.svg")
# In this order they make report.js: a page that is opened from a file cannot import modules.
SCRIPTS = (
    "elements",
    "places",
    "data",
    "signatures",
    "advice",
    "changes",
    "queries",
    "compare",
    "search",
    "name",
    "views",
)
DOCS_PER_FILE = 500
MOST_ENTRIES = 200
MOST_BREAKS = 50
DIALECT = "https://json-schema.org/draft/2020-12/schema"


class FeedEntry(NamedTuple):
    """One entry of a site's Atom feed."""

    time: datetime
    id: str
    title: str
    link: str
    paragraphs: list[str]
    breaks: list[str]


class Series(NamedTuple):
    """One row of the picture. A value is None where there is nothing to count."""

    name: str
    title: str
    values: list[int | None]


class Pages:
    """A site's pages, gathered one package at a time."""

    def __init__(self, only_one: bool) -> None:
        """With `only_one` package, its report is the front page too."""
        self._only_one = only_one
        self._files: dict[str, bytes] = {}
        self._packages: list[tuple[SitePackage, str, str | None]] = []
        """Each with its newest release, and the verdict on that."""
        self._entries: list[FeedEntry] = []

    def add(self, page: PackagePage, planned: list[ComparisonFile]) -> None:
        """Add a package's report, badge and data, and its entries in the feed."""
        folder = f"packages/{page.package.name}"
        events = sorted({path for release in page.seen for path in release.events or ()})
        contents, files = _page_data(page, planned)
        context = {"page": page, "series": _series(page), "events": events, "contents": contents}
        context["only_one"] = self._only_one
        self._files.update(files)
        self._files[f"{folder}/index.html"] = _render("report.html", root="../../", **context)
        self._files[f"{folder}/badge.svg"] = _render("badge.svg", package=page.package)
        if self._only_one:
            self._files["index.html"] = _render("report.html", root="", **context)
        self._packages.append((page.package, page.newest.version, page.newest.verdict))
        self._entries += [_entry(page, c) for c in reversed(page.releases) if c.listed]

    def finish(self) -> dict[str, bytes]:
        """Every file, by its path."""
        entries = sorted(self._entries, key=lambda entry: entry.time, reverse=True)[:MOST_ENTRIES]
        names = [package.name for package, _, _ in self._packages]
        self._files["feed.xml"] = _render("feed.xml", entries=entries, names=names, id=_id(*names))
        if not self._only_one:
            self._files["index.html"] = _render("packages.html", root="", packages=self._packages)
        for name in ASSETS:
            self._files[f"assets/{name}"] = _asset(name)
        for path, schema in SCHEMAS.items():
            self._files[path] = json.dumps(schema(), indent=1).encode() + b"\n"
        return self._files


@functools.cache
def _asset(name: str) -> bytes:
    def read(path: str) -> str:
        return (resources.files(__package__) / "templates" / path).read_text(encoding="utf-8")

    if name != "report.js":
        return read(name).encode()
    parts = "\n".join(read(f"scripts/{script}.js") for script in SCRIPTS)
    return f'"use strict";\n(() => {{\n{parts}}})();\n'.encode()


def _asset_address(name: str) -> str:
    """It changes with the content, so that a browser does not go on using an older one."""
    return f"assets/{name}?{hashlib.sha256(_asset(name)).hexdigest()[:8]}"


def _page_data(page: PackagePage, planned: list[ComparisonFile]) -> tuple[object, dict[str, bytes]]:
    """The table of contents, which goes in the page itself, and the files of names and docs."""
    files: dict[str, bytes] = {}

    def add(title: str, data: object) -> str:
        # Named by its content, so that a browser never mixes one night's files with another's.
        content = pack(data)
        key = hashlib.sha256(content).hexdigest()[:16]
        path = f"packages/{page.package.name}/data/{title}-{key}.js"
        files[path] = content
        return path

    docs = page.history.docs
    by_release = {file.at: file for file in planned}
    contents = {
        "name": page.package.name,
        "asked": page.package.asked,
        "names": add("names", _names(page)),
        "docs": [
            add("docs", [blocks_of(doc) for doc in docs[start : start + DOCS_PER_FILE]])
            for start in range(0, len(docs), DOCS_PER_FILE)
        ],
        "docs_per_file": DOCS_PER_FILE,
        "releases": [
            {
                "version": release.version,
                "python": release.listed and release.listed.python,
                "probes": release.probes,
                "error": release.error,
                "comparisons": by_release[at].path if at else None,
                "compared_from": by_release[at].first if at else 0,
            }
            for at, release in enumerate(page.seen)
        ],
        "without_api": [release.version for release in page.releases if not release.has_api],
    }
    return for_reading(contents), files


def _names(page: PackagePage) -> dict[str, object]:
    return {
        **page.history.model_dump(exclude={"docs", "public"}, exclude_defaults=True),
        "summaries": [summary_of(doc) for doc in page.history.docs],
        "removals": [removal.model_dump(exclude_defaults=True) for removal in page.removals],
        "upgrades": [
            [change_data(c) for c in release.comparison.changes if c.severity != "safe"]
            for release in page.seen
        ],
    }


def _series(page: PackagePage) -> list[Series]:
    def upgrades(number: Callable[[ReleaseEntry], int]) -> list[int | None]:
        return [number(release) if release.previous else None for release in page.seen]

    events = [None if release.events is None else len(release.events) for release in page.seen]
    growth = {
        release.version: after - before
        for release, (before, after) in zip(
            page.seen[1:], pairwise(page.history.public), strict=True
        )
    }
    other = upgrades(lambda r: growth[r.version] - r.movements["added"] + r.movements["removed"])
    series = [
        Series("public", "Public names", list(page.history.public)),
        Series("added", "Added", upgrades(lambda release: release.movements["added"])),
        Series("removed", "Removed", upgrades(lambda release: release.movements["removed"])),
        Series("other", "Other", other if any(other) else []),
        Series("changed", "Changed", upgrades(lambda release: release.movements["changed"])),
        Series("breaking", "Breaks", upgrades(lambda release: release.breaks)),
        Series("events", "Events", events),
    ]
    return [row for row in series if any(value is not None for value in row.values)]


def _entry(page: PackagePage, release: ReleaseEntry) -> FeedEntry:
    assert release.listed is not None
    name = page.package.name
    rows = [row for row in release.rows if row.counts]
    scores = {row.tests.score for row in rows if row.tests and row.tests.status == "ran"}
    facts = [
        release.verdict,
        f"{min(scores)} tests pass" if len(scores) == 1 else "",
        count(release.breaks, "break") if release.previous else "",
    ]
    breaks = change_lines([c for c in release.comparison.changes if c.severity == "breaking"])
    if len(breaks) > MOST_BREAKS:
        breaks[MOST_BREAKS:] = [f"{len(breaks) - MOST_BREAKS:,} more are in the report."]
    reasons = dict.fromkeys(row.reason for row in rows) if rows else [release.error or ""]
    differences = release.key_differences(rows[0] if rows else None)
    since = f"Since {release.previous}: " if release.previous else ""
    return FeedEntry(
        time=(release.listed.uploaded or release.listed.cutoff).astimezone(UTC),
        id=_id(name, release.version),
        title=": ".join(
            filter(None, [f"{name} {release.version}", ", ".join(filter(None, facts))])
        ),
        link=f"packages/{name}/index.html"
        + (f"#compare/{release.previous}/{release.version}" if release.previous else ""),
        paragraphs=list(filter(None, [*reasons, since + differences])),
        breaks=breaks,
    )


def _id(*parts: str) -> str:
    return uuid.uuid5(uuid.NAMESPACE_URL, "/".join(["apiwitness:", *parts])).urn


def _render(template: str, **context: Any) -> bytes:
    return _environment().get_template(template).render(context).encode()


@functools.cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader(__package__ or ""),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        finalize=lambda value: printable(value) if type(value) is str else value,
    )
    environment.globals.update(snapshot_format=FORMAT)
    environment.filters.update(
        prose=_prose,
        breakable=_breakable,
        count=count,
        local_name=local_name,
        asset=_asset_address,
        number="{:,}".format,
    )
    return environment


def _breakable(name: str) -> Markup:
    """A name that a narrow column breaks between its words."""
    return Markup("<wbr>").join(re.split(r"(?<=[a-z_.])(?=[A-Z])", printable(name)))


def _prose(text: str) -> Markup:
    """Backticks mark code, and nothing else is markup."""
    parts = CODE_SPAN.split(printable(without_hashes(text)))
    return Markup().join(
        Markup("<code>{}</code>").format(part) if at % 2 else part for at, part in enumerate(parts)
    )


class StoredApi(Frozen):
    """A release's metadata and symbols."""

    package: Package
    symbols: dict[str, Symbol]


class StoredSnapshot(Record):
    """One release's API, how it was obtained, and what was seen while it ran.

    `digest` is the SHA-256 of `api` as JSON with sorted keys, no spaces and ASCII escapes.
    """

    api: StoredApi


def _schema(model: type[BaseModel]) -> Callable[[], dict[str, Any]]:
    return lambda: {"$schema": DIALECT, **model.model_json_schema()}


SCHEMAS = {
    # Each format only adds keys, so one schema describes them all.
    **{f"schemas/snapshot-{n}.schema.json": _schema(StoredSnapshot) for n in range(1, FORMAT + 1)},
    "schemas/manifest-1.schema.json": _schema(Manifest),
}
SHARED_FILES = ("index.html", "feed.xml", *(f"assets/{name}" for name in ASSETS), *SCHEMAS)
