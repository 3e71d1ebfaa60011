"""A site's files besides its snapshots and manifest: pages, feed, badges and schemas."""

import functools
import hashlib
import json
import re
import uuid
from collections.abc import Callable
from datetime import UTC, datetime
from importlib import resources
from typing import Any, NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from reconcile.package import FORMAT

from ...snapshots.store.manifest import SitePackage
from ...support.redaction import printable
from ...support.words import count, local_name
from ..changes import change_lines
from ..markdown import CODE_SPAN
from .comparisons import Volume
from .data import page_data
from .schemas import SCHEMAS
from .story import Chapter, Story

ASSETS = ("report.css", "report.js", "icon.svg")
# In this order they make report.js: a page that is opened from a file cannot import modules.
SCRIPTS = (
    "elements",
    "places",
    "data",
    "signatures",
    "changes",
    "compare",
    "search",
    "name",
    "views",
)
SHARED_FILES = ("index.html", "feed.xml", *(f"assets/{name}" for name in ASSETS), *SCHEMAS)
MOST_ENTRIES = 200
MOST_BREAKS = 50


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
        self._packages: list[SitePackage] = []
        self._entries: list[FeedEntry] = []

    def add(self, story: Story, volumes: list[Volume]) -> None:
        """Add a package's report, badge and data, and its entries in the feed."""
        folder = f"packages/{story.package.name}"
        events = sorted({path for chapter in story.seen for path in chapter.events or ()})
        contents, files = page_data(story, volumes)
        context = {"story": story, "series": _series(story), "events": events, "contents": contents}
        self._files.update(files)
        self._files[f"{folder}/index.html"] = _render("report.html", root="../../", **context)
        self._files[f"{folder}/badge.svg"] = _render("badge.svg", package=story.package)
        if self._only_one:
            self._files["index.html"] = _render("report.html", root="", **context)
        self._packages.append(story.package)
        self._entries += [_entry(story, c) for c in reversed(story.chapters) if c.listed]

    def finish(self) -> dict[str, bytes]:
        """Every file, by its path."""
        entries = sorted(self._entries, key=lambda entry: entry.time, reverse=True)[:MOST_ENTRIES]
        names = [package.name for package in self._packages]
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


def _series(story: Story) -> list[Series]:
    def upgrades(number: Callable[[Chapter], int]) -> list[int | None]:
        return [number(chapter) if chapter.previous else None for chapter in story.seen]

    events = [None if chapter.events is None else len(chapter.events) for chapter in story.seen]
    series = [
        Series("public", "Public names", list(story.history.public)),
        Series("added", "Added", upgrades(lambda chapter: chapter.movements["added"])),
        Series("changed", "Changed", upgrades(lambda chapter: chapter.movements["changed"])),
        Series("removed", "Removed", upgrades(lambda chapter: chapter.movements["removed"])),
        Series("breaking", "Breaks", upgrades(lambda chapter: chapter.breaks)),
        Series("events", "Events", events),
    ]
    return [row for row in series if any(value is not None for value in row.values)]


def _entry(story: Story, chapter: Chapter) -> FeedEntry:
    assert chapter.listed is not None
    name = story.package.name
    rows = [row for row in chapter.rows if row.counts]
    facts = [chapter.verdict, count(chapter.breaks, "break") if chapter.previous else ""]
    breaks = change_lines([c for c in chapter.comparison.changes if c.severity == "breaking"])
    if len(breaks) > MOST_BREAKS:
        breaks[MOST_BREAKS:] = [f"{len(breaks) - MOST_BREAKS:,} more are in the report."]
    reasons = dict.fromkeys(row.reason for row in rows) if rows else [chapter.error or ""]
    differences = chapter.key_differences(rows[0] if rows else None)
    since = f"Since {chapter.previous}: " if chapter.previous else ""
    return FeedEntry(
        time=(chapter.listed.uploaded or chapter.listed.cutoff).astimezone(UTC),
        id=_id(name, chapter.version),
        title=": ".join(
            filter(None, [f"{name} {chapter.version}", ", ".join(filter(None, facts))])
        ),
        link=f"packages/{name}/index.html"
        + (f"#compare/{chapter.previous}/{chapter.version}" if chapter.previous else ""),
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
    parts = CODE_SPAN.split(printable(text))
    return Markup().join(
        Markup("<code>{}</code>").format(part) if at % 2 else part for at, part in enumerate(parts)
    )
