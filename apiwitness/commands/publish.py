"""`apiwitness publish`: write snapshots out as a static site, or add them to one.

A snapshot's file is named by its hash, and is written before the manifest that lists it. What it
replaces is deleted last. So wherever publishing is stopped, nothing is lost, and the next time
completes it.
"""

import contextlib
import hashlib
from collections import defaultdict
from collections.abc import Collection, Sequence
from pathlib import Path

from filelock import FileLock
from packaging.utils import canonicalize_name
from packaging.version import Version

from reconcile.snapshot import Snapshot
from reconcile.symbols import Frozen
from reconcile.verdicts import window_of_rows

from ..environments.indexes import find_sources
from ..manifests.config.settings import Settings
from ..output.document import Document, Grid, Paragraph, words_for
from ..output.site.comparisons import Comparer, compress, plan_comparisons
from ..output.site.package_page import build_page
from ..output.site.pages import SHARED_FILES, Pages
from ..snapshots.store.folder import SnapshotSummary, Store, of_one_origin
from ..snapshots.store.manifest import (
    LARGEST_FILE,
    LARGEST_MANIFEST,
    BadManifest,
    File,
    Manifest,
    NewerManifest,
    Published,
    SitePackage,
    decode_whole_manifest,
    encode_manifest,
)
from ..snapshots.store.runs import Row, Run, read_runs
from ..snapshots.store.site import BadFile, MissingFile, Site
from ..support.cache import lock_file
from ..support.errors import CouldNotFindOut, InputError, did_you_mean
from ..support.files import refuse_file_as_folder, write_atomically
from ..support.folders import MANIFEST, checksum
from ..support.progress import Progress
from ..support.words import code, count, listing, size


class PublishedPackage(Frozen):
    """One package on a site."""

    name: str
    window: str | None
    judged: bool
    """Whether a run has given its releases verdicts."""
    releases: int
    snapshots: int
    new: int
    """Snapshots that the site did not have."""
    page: str
    badge: str


class Publication(Frozen):
    """A site as `publish` left it."""

    folder: str
    packages: tuple[PublishedPackage, ...]
    files: int
    bytes: int
    manifest_sha256: str


def publish(
    folder: Path, settings: Settings, only: Sequence[str], progress: Progress, all_pairs: bool
) -> Publication:
    """Add the stored packages, or `only` those named, to a site. What it already has stays."""
    settings.need_own_store("publish")
    refuse_file_as_folder(folder, str(folder))
    if folder.resolve().is_relative_to(settings.store.resolve()):
        raise InputError(f"{folder} is in the store. Give a folder of its own.")
    summaries = _chosen(settings, only)
    with FileLock(lock_file(settings.cache, f"site-{checksum(str(folder.resolve()))}")):
        return SiteWriter(folder, settings, progress).write(summaries, all_pairs)


def _chosen(settings: Settings, only: Sequence[str]) -> list[SnapshotSummary]:
    stored = Store(settings.store).summaries()
    summaries = of_one_origin(stored, lambda name: find_sources(settings).origin_of(name))
    names = sorted({summary.name for summary in summaries})
    if not names:
        raise CouldNotFindOut(
            "No snapshot is stored yet, so there is nothing to publish. Use `apiwitness run` first."
        )
    wanted = {canonicalize_name(name) for name in only}
    if strangers := sorted(wanted.difference(names)):
        hint = did_you_mean(strangers[0], names) or " Use `apiwitness run` first."
        raise InputError(f"No snapshot of '{strangers[0]}' is stored.{hint}")
    return [summary for summary in summaries if not wanted or summary.name in wanted]


class SiteWriter:
    """A site's folder, with what it already holds."""

    def __init__(self, folder: Path, settings: Settings, progress: Progress) -> None:
        self._folder = folder
        self._settings = settings
        self._progress = progress
        self._site = Site(str(folder), may_be_page=False)
        before = self._read_manifest()
        self._former = {package.name: package for package in before.packages} if before else {}
        self._files = {file.path: file for file in before.files} if before else {}
        self._snapshots = {name: list(package.snapshots) for name, package in self._former.items()}

    def write(self, summaries: list[SnapshotSummary], all_pairs: bool) -> Publication:
        """Add these snapshots, and write the pages and the manifest again."""
        with self._progress.phase("Compressing", len(summaries)):
            for summary in summaries:
                with self._progress.step(f"{summary.name}-{summary.version}"):
                    self._add(summary)
        packages = [self._package(name) for name in sorted(self._snapshots)]
        written = self._pages(packages, all_pairs)
        files = [self._files[listed.file] for package in packages for listed in package.snapshots]
        files += [_file_entry(path, content) for path, content in written.items()]
        manifest = encode_manifest(sorted(files, key=lambda file: file.path), packages)
        # GitHub Pages would otherwise run Jekyll over the site.
        for path, content in {MANIFEST: manifest, **written, ".nojekyll": b""}.items():
            self._write(path, content)
        for path in self._files.keys() - {file.path for file in files}:
            if self._published_file(path) is not None:
                (self._folder / path).unlink()
        return Publication(
            folder=str(self._folder),
            packages=tuple(map(self._published_package, packages)),
            files=len(files) + 1,
            bytes=sum(file.size for file in files) + len(manifest),
            manifest_sha256=hashlib.sha256(manifest).hexdigest(),
        )

    def _pages(self, packages: list[SitePackage], all_pairs: bool) -> dict[str, bytes]:
        cache = self._settings.cache
        pages = Pages(only_one=len(packages) == 1)
        comparer = Comparer(self._load, self._published_file, cache, self._progress)
        comparisons: dict[str, bytes] = {}
        for package in packages:
            with self._progress.phase("Writing", 1), self._progress.step(package.name):
                page = build_page(package, self._load, cache)
                planned = plan_comparisons(page, all_pairs)
                pages.add(page, planned)
            comparisons.update(comparer.contents(page, planned))
        return {**comparisons, **pages.finish()}

    def _published_file(self, path: str) -> bytes | None:
        """A file that the site has, if it is still as it was published."""
        with contextlib.suppress(KeyError, BadFile):
            return self._site.read_checked(self._files[path])
        return None

    def _read_manifest(self) -> Manifest | None:
        try:
            return decode_whole_manifest(self._site.read(MANIFEST, LARGEST_MANIFEST))
        except MissingFile:
            if taken := [name for name in SHARED_FILES if (self._folder / name).exists()]:
                raise InputError(
                    f"{self._folder / taken[0]} would be overwritten, "
                    f"and no {MANIFEST} says that it is apiwitness's. Give another folder."
                ) from None
            return None
        except NewerManifest as error:
            raise InputError(
                f"{self._folder} cannot be added to: {error}. Upgrade apiwitness."
            ) from error
        except (BadFile, BadManifest) as error:
            raise InputError(
                f"{self._folder / MANIFEST} is not a whole manifest of apiwitness's: {error}. "
                "Restore it, or give another folder."
            ) from error

    def _add(self, summary: SnapshotSummary) -> None:
        """Add a snapshot. It replaces an earlier one with the same API, and joins any other."""
        listed = self._snapshots.setdefault(summary.name, [])
        content = Store(self._settings.store).content(summary.slot)
        if len(content) > LARGEST_FILE:
            raise InputError(
                f"{summary.slot} is past the limit of {LARGEST_FILE >> 20} MB for a published "
                "snapshot. Leave it out with --package."
            )
        twin = next(
            (p for p in listed if (p.slot, p.digest) == (summary.slot, summary.digest)), None
        )
        if twin:
            with contextlib.suppress(BadFile):
                _, there = self._site.read_snapshot(self._files[twin.file], twin)
                if twin.cutoff > summary.cutoff:
                    return
                if there == content:
                    listed.remove(twin)
                    listed.append(twin.model_copy(update={"superseded": False}))
                    return
            listed.remove(twin)
        compressed = compress(content)
        # Its name says what it is even once it has been downloaded.
        way, key = Path(summary.slot).stem, hashlib.sha256(compressed).hexdigest()[:12]
        name = f"{summary.name}-{summary.version}-{way}-{key}.json.gz"
        file = _file_entry(f"packages/{summary.name}/{summary.version}/{name}", compressed)
        self._write(file.path, compressed)
        self._files[file.path] = file
        listed.append(Published(**dict(summary), file=file.path, expanded=len(content)))

    def _package(self, name: str) -> SitePackage:
        by_age = sorted(
            self._snapshots[name], key=lambda listed: (listed.cutoff, not listed.superseded)
        )
        current = {listed.slot: listed for listed in by_age}
        snapshots = [
            listed.model_copy(update={"superseded": current[listed.slot] is not listed})
            for listed in sorted(
                by_age, key=lambda p: (Version(p.version), p.slot, p.cutoff, p.digest)
            )
        ]
        package = SitePackage(name=name, snapshots=tuple(snapshots))
        runs = _own_runs(name, {listed.origin for listed in snapshots}, self._settings)
        return _with_verdicts(package, runs, self._former.get(name))

    def _load(self, listed: Published) -> Snapshot:
        try:
            return self._site.read_snapshot(self._files[listed.file], listed)[0]
        except BadFile as error:
            raise InputError(
                f"{self._folder / listed.file} is damaged ({error}), "
                "and the store cannot replace it. "
                f"Restore it, or use `apiwitness run '{listed.name}=={listed.version}'` first."
            ) from error

    def _write(self, path: str, content: bytes) -> None:
        target = self._folder / path
        if not target.resolve().is_relative_to(self._folder.resolve()):
            raise InputError(f"{target} is a link that leaves the site's folder. Remove it.")
        if not target.is_file() or target.read_bytes() != content:
            write_atomically(target, content)

    def _published_package(self, package: SitePackage) -> PublishedPackage:
        former = self._former.get(package.name)
        known = {(listed.slot, listed.digest) for listed in former.snapshots} if former else set()
        return PublishedPackage(
            name=package.name,
            window=package.window,
            judged=package.parameters is not None,
            releases=len({listed.version for listed in package.snapshots}),
            snapshots=len(package.snapshots),
            new=sum((listed.slot, listed.digest) not in known for listed in package.snapshots),
            page=f"packages/{package.name}/index.html",
            badge=f"packages/{package.name}/badge.svg",
        )


def _own_runs(name: str, origins: Collection[str | None], settings: Settings) -> list[Run]:
    """The runs of a package that one project made: this project, else the last to run.

    For a configured package, another project's runs count only if they checked the same claims.
    """
    runs = [
        run
        for run in read_runs(settings.store, name)
        if run.origin is None or not {None, run.origin}.isdisjoint(origins)
    ]
    package = next((package for package in settings.packages if package.name == name), None)
    if any(run.project == settings.project_key != "" for run in runs):
        project = settings.project_key
    else:
        others = [
            run.project
            for run in runs
            if run.project
            if package is None
            or (run.parameters.claims == package.claims and not run.parameters.paths)
        ]
        project = others[-1] if others else ""
    return [run for run in runs if run.project in (project, "")]


def _with_verdicts(
    package: SitePackage, runs: Sequence[Run], former: SitePackage | None
) -> SitePackage:
    """Give each release its latest verdict, from the runs that checked the same things.

    Those are what the last configured run checked, else the last run of any kind.
    """
    chosen = max(runs, key=lambda run: (run.configured, run.time), default=None)
    leader = chosen or former
    if leader is None or leader.parameters is None:
        return package
    question = leader.parameters.question
    sources = [run.rows for run in runs if run.parameters.question == question]
    if former and former.parameters and former.parameters.question == question:
        sources.insert(0, former.releases)
    by_version: dict[str, list[Row]] = {}
    for source in sources:
        said: defaultdict[str, list[Row]] = defaultdict(list)
        for row in source:
            said[row.version].append(row)
        by_version.update(said)
    rows = [row for version in sorted(by_version, key=Version) for row in by_version[version]]
    window = window_of_rows(
        (row.version, row.verdict) for row in rows if row.counts and not row.yanked
    )
    return package.model_copy(
        update={
            "parameters": leader.parameters,
            "asked": leader.asked,
            "window": window,
            "releases": tuple(rows),
        }
    )


def _file_entry(path: str, content: bytes) -> File:
    return File(path=path, sha256=hashlib.sha256(content).hexdigest(), size=len(content))


@words_for.register
def describe_publication(result: Publication, brief: bool) -> Document:
    """The site's packages and size."""
    rows = [
        [p.name, str(p.releases), str(p.new), code(p.window) if p.window else "-"]
        for p in result.packages
    ]
    unjudged = listing((package.name for package in result.packages if not package.judged), 5)
    return [
        Grid(["Package", "Releases", "New snapshots", "Window"], rows),
        Paragraph(
            f"{result.folder} holds {count(result.files, 'file')}, {size(result.bytes)} in all. "
            f"Open {code('index.html')} there, or put the folder on any file host. "
            f"A badge is at {code(result.packages[0].badge)}."
            + (
                f" There are no verdicts on {unjudged}; `apiwitness run` gives them."
                if unjudged
                else ""
            )
        ),
    ]
