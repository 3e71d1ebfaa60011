"""The steps of `verify`."""

import hashlib

from reconcile.serialization import DamagedSnapshot, count_symbols
from reconcile.snapshot import Record

from ...manifests.config.settings import Settings
from ...snapshots.store.manifest import (
    LARGEST_MANIFEST,
    NOT_WHOLE,
    BadManifest,
    File,
    Manifest,
    NewerManifest,
    Published,
    decode_manifest,
)
from ...snapshots.store.site import BadFile, MissingFile, Site
from ...support.errors import CouldNotFindOut, InputError
from ...support.folders import MANIFEST
from ...support.parallel import in_parallel
from ...support.progress import Progress
from .models import Mismatch, Verification
from .rebuilding import rebuild


def verify(
    place: str, settings: Settings, rebuilding: bool = False, progress: Progress | None = None
) -> Verification:
    """Check each file of a site, as read from the site itself, and maybe rebuild its snapshots."""
    progress, site = progress or Progress(), Site(place)
    try:
        content, manifest, is_whole = _read_manifest(site)
    except (BadFile, BadManifest) as error:
        problem = Mismatch(file=MANIFEST, message=str(error))
        return Verification(site=site.shown, problems=(problem,))
    listed = {p.file: p for package in manifest.packages for p in package.snapshots}
    problems, records = _check_files(site, manifest, listed, settings, progress)
    return Verification(
        site=site.shown,
        manifest_sha256=hashlib.sha256(content).hexdigest(),
        files=len(manifest.files),
        snapshots=len(listed),
        problems=(*([] if is_whole else [Mismatch(file=MANIFEST, message=NOT_WHOLE)]), *problems),
        unlisted=_unlisted(site, manifest),
        rebuilt=tuple(rebuild(records, settings, progress)) if rebuilding else None,
    )


def _read_manifest(site: Site) -> tuple[bytes, Manifest, bool]:
    try:
        content = site.read(MANIFEST, LARGEST_MANIFEST)
        return content, *decode_manifest(content)
    except NewerManifest as error:
        raise CouldNotFindOut(
            f"{site.shown} cannot be read: {error}. Upgrade apiwitness."
        ) from error
    except MissingFile as error:
        if _has(site, "feed.xml"):
            raise
        raise InputError(
            f"There is no {MANIFEST} at {site.shown}. "
            "Give the folder or the address of what `apiwitness publish` wrote."
        ) from error


def _check_files(
    site: Site,
    manifest: Manifest,
    listed: dict[str, Published],
    settings: Settings,
    progress: Progress,
) -> tuple[list[Mismatch], dict[str, Record]]:
    """The files that are wrong, and the record of each snapshot that is right."""
    results = in_parallel(
        lambda file: _check(site, file, listed.get(file.path)),
        manifest.files,
        settings.jobs,
        progress,
        "Checking",
        lambda file: file.path,
    )
    by_file = dict(zip((file.path for file in manifest.files), results, strict=True))
    records = {file: found for file in listed if isinstance(found := by_file[file], Record)}
    return [result for result in results if isinstance(result, Mismatch)], records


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
