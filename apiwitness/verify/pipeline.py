"""The answer to `apiwitness verify`."""

import hashlib

from reconcile.serialization import DamagedSnapshot, count_symbols
from reconcile.snapshot import Record
from reconcile.symbols import Frozen

from ..config.settings import Settings
from ..errors import CouldNotFindOut, InputError
from ..findings.models import Standing
from ..progress import Progress
from ..store.manifest import (
    LARGEST_MANIFEST,
    NOT_WHOLE,
    BadManifest,
    File,
    Manifest,
    NewerManifest,
    Published,
    decode_manifest,
)
from ..store.site import BadFile, MissingFile, Site
from ..support.folders import MANIFEST
from ..support.parallel import in_parallel
from .rebuilding import Rebuilt, rebuild


class Mismatch(Frozen):
    file: str
    message: str


class Verification(Frozen):
    site: str
    manifest_sha256: str | None = None
    files: int = 0
    snapshots: int = 0
    problems: tuple[Mismatch, ...] = ()
    unlisted: tuple[str, ...] = ()
    """Files in a site's folder of which its manifest says nothing."""
    rebuilt: tuple[Rebuilt, ...] | None = None

    @property
    def standing(self) -> Standing:
        results = {rebuilt.result for rebuilt in self.rebuilt or ()}
        if self.problems or "differs" in results:
            return "wrong"
        return "unknown" if "unknown" in results else "fine"


def verify(
    place: str, settings: Settings, rebuilding: bool = False, progress: Progress | None = None
) -> Verification:
    """Nothing is taken from the cache or the store: each file is read from the site."""
    progress = progress or Progress()
    site = Site(place)
    try:
        content = site.read(MANIFEST, LARGEST_MANIFEST)
        manifest, is_whole = decode_manifest(content)
    except NewerManifest as error:
        raise CouldNotFindOut(
            f"{site.shown} cannot be read: {error}. Upgrade apiwitness."
        ) from error
    except (BadFile, BadManifest) as error:
        if isinstance(error, MissingFile) and not _has(site, "feed.xml"):
            raise InputError(
                f"There is no {MANIFEST} at {site.shown}. "
                "Give the folder or the address of what `apiwitness publish` wrote."
            ) from error
        return Verification(
            site=site.shown, problems=(Mismatch(file=MANIFEST, message=str(error)),)
        )
    listed = {p.file: p for package in manifest.packages for p in package.snapshots}
    results = in_parallel(
        lambda file: _check(site, file, listed.get(file.path)),
        manifest.files,
        settings.jobs,
        progress,
        "Checking",
        lambda file: file.path,
    )
    problems = [result for result in results if isinstance(result, Mismatch)]
    if not is_whole:
        problems.insert(0, Mismatch(file=MANIFEST, message=NOT_WHOLE))
    records = {
        file.path: result
        for file, result in zip(manifest.files, results, strict=True)
        if isinstance(result, Record)
    }
    return Verification(
        site=site.shown,
        manifest_sha256=hashlib.sha256(content).hexdigest(),
        files=len(manifest.files),
        snapshots=len(listed),
        problems=tuple(problems),
        unlisted=_unlisted(site, manifest),
        rebuilt=tuple(
            rebuild({file: records[file] for file in listed if file in records}, settings, progress)
        )
        if rebuilding
        else None,
    )


def _has(site: Site, path: str) -> bool:
    try:
        site.read(path, 0)
    except BadFile as error:
        return not isinstance(error, MissingFile)
    return True


def _check(site: Site, file: File, listed: Published | None) -> Mismatch | Record | None:
    try:
        if listed is None:
            site.read_checked(file)
            return None
        snapshot, _ = site.read_snapshot(file, listed)
        list(snapshot.api.symbols.values())  # reading a symbol holds it to the schema
        if count_symbols(snapshot.api) != snapshot.record.symbols:
            raise BadFile("its counts of symbols are not those of its API")
    except (BadFile, DamagedSnapshot) as error:
        return Mismatch(file=file.path, message=str(error))
    return snapshot.record


def _unlisted(site: Site, manifest: Manifest) -> tuple[str, ...]:
    """Only among the site's own folders, since it may share its top folder with other pages."""
    if site.folder is None:
        return ()
    there = (path for path in (site.folder / "packages").rglob("[!.]*") if path.is_file())
    paths = {path.relative_to(site.folder).as_posix() for path in there}
    return tuple(sorted(paths.difference(file.path for file in manifest.files)))
