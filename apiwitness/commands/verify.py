"""`apiwitness verify`: check a published site."""

import dataclasses
import hashlib
from collections.abc import Mapping
from typing import Literal

from packaging.utils import canonicalize_name
from packaging.version import Version

from reconcile.serialization import DamagedSnapshot, count_symbols
from reconcile.snapshot import Record
from reconcile.symbols import Frozen

from ..environments.releases import JUST_LISTED
from ..findings.models import Standing
from ..manifests.config.settings import Settings
from ..output.document import Code, Document, Heading, Paragraph, words_for
from ..snapshots.matrix.jobs import BuildFailure, Outcome
from ..snapshots.route import Snapshots
from ..snapshots.store.key import PLATFORM, SnapshotKey
from ..snapshots.store.manifest import (
    LARGEST_MANIFEST,
    NOT_WHOLE,
    BadManifest,
    File,
    Manifest,
    NewerManifest,
    Published,
    decode_manifest,
)
from ..snapshots.store.site import BadFile, MissingFile, Site
from ..support.cache import workspace
from ..support.errors import CouldNotFindOut, InputError
from ..support.folders import MANIFEST
from ..support.parallel import in_parallel
from ..support.progress import Progress
from ..support.words import code, count, listing


class Rebuilt(Frozen):
    """A published snapshot, beside the one taken again from its provenance."""

    file: str
    name: str
    version: str
    result: Literal["same", "differs", "unknown"]
    digest: str
    rebuilt_digest: str | None = None
    reason: str = ""
    setup: str = ""
    """The publisher's own code, which ran before the imports, here too."""


class Mismatch(Frozen):
    """A file that is not what the manifest says."""

    file: str
    message: str


class Verification(Frozen):
    """What `verify` found of a site."""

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
        """A snapshot that could not be rebuilt makes it unknown, never fine."""
        results = {rebuilt.result for rebuilt in self.rebuilt or ()}
        if self.problems or "differs" in results:
            return "wrong"
        return "unknown" if "unknown" in results else "fine"


def verify(place: str, settings: Settings, rebuilding: bool, progress: Progress) -> Verification:
    """Check each file of a site, as read from the site itself, and maybe rebuild its snapshots."""
    site = Site(place)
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


def rebuild(records: Mapping[str, Record], settings: Settings, progress: Progress) -> list[Rebuilt]:
    """Take each file's snapshot again, in an empty store, so that nothing earlier can stand in."""
    asked = {file: _key_of(record) for file, record in records.items()}
    possible = {file: wanted for file, wanted in asked.items() if isinstance(wanted, SnapshotKey)}
    with workspace(settings.cache) as folder:
        empty = dataclasses.replace(settings, store=folder, site=None)
        snapshots = Snapshots(empty, progress, JUST_LISTED)
        origin_of = snapshots.sources.origin_of
        here = [w.model_copy(update={"origin": origin_of(w.name)}) for w in possible.values()]
        taken = snapshots.get(here)
        outcomes = {file: found for file, found in asked.items() if isinstance(found, Outcome)}
        outcomes.update(zip(possible, taken, strict=True))
        return [_compare(file, record, outcomes[file]) for file, record in records.items()]


def _key_of(record: Record) -> SnapshotKey | Outcome:
    """The release with every dependency pinned, or why it cannot be taken here."""
    wanted, taken = SnapshotKey.like(record), record.provenance
    try:  # a stranger's text is about to become a requirements file
        pins = tuple(
            f"{canonicalize_name(p.name, validate=True)}=={Version(p.version)}"
            for p in taken.dependencies
        )
        extras = tuple(canonicalize_name(extra, validate=True) for extra in taken.extras)
    except ValueError:
        error = "Its provenance holds something that is not a name and a version."
    else:
        if taken.platform == PLATFORM:
            return wanted.model_copy(update={"extras": extras, "additions": pins, "as_of": "now"})
        error = f"It was taken on {taken.platform}, and this is {PLATFORM}."
    return Outcome(wanted=wanted, obstacle=BuildFailure(state="no-interpreter", error=error))


def _compare(file: str, published: Record, outcome: Outcome) -> Rebuilt:
    result, reason = _judge(published, outcome)
    return Rebuilt(
        **published.model_dump(include={"name", "version", "digest"}),
        file=file,
        result=result,
        rebuilt_digest=outcome.record.digest if outcome.record else None,
        reason=reason,
        setup=published.provenance.setup,
    )


def _judge(
    published: Record, outcome: Outcome
) -> tuple[Literal["same", "differs", "unknown"], str]:
    if outcome.record is None:
        return "unknown", outcome.reason
    then, now = published.provenance, outcome.load().record.provenance
    hashes = {pin.name: set(pin.hashes) for pin in (now.release, *now.dependencies)}
    replaced = [
        f"{pin.name} {pin.version}"
        for pin in (then.release, *then.dependencies)
        if pin.hashes and hashes.get(pin.name) and hashes[pin.name].isdisjoint(pin.hashes)
    ]
    if replaced:
        return (
            "differs",
            f"The index has other files for {listing(replaced, 5)} than its provenance names.",
        )
    if published.digest == outcome.record.digest:
        return "same", ""
    doubts = {
        "with another version of apiwitness": then.maker != now.maker,
        f"with the isolation '{then.isolation}'": then.isolation != now.isolation,
    }
    if unlike := [doubt for doubt, holds in doubts.items() if holds]:
        return (
            "unknown",
            f"The digests differ, but it was taken {listing(unlike)}. Rebuild it the same way.",
        )
    python = (
        f" It was taken on Python {then.python}, and here on {now.python}."
        if then.python != now.python
        else ""
    )
    return "differs", f"Installed from its provenance, the release has another API.{python}"


@words_for.register
def describe_verification(result: Verification, brief: bool) -> Document:
    """The files that are wrong, and the digests that were reproduced."""
    if result.problems:
        document: Document = [
            Paragraph(f"{result.site} has {count(len(result.problems), 'bad file')}:"),
            Code("\n".join(f"{problem.file}: {problem.message}" for problem in result.problems)),
        ]
    else:
        document = [
            Paragraph(
                f"{result.site}: all {count(result.files, 'file')} match the manifest, and each of "
                f"its {count(result.snapshots, 'snapshot')} matches its digest and the "
                "schema. The manifest's SHA-256 is:"
            ),
            Code(result.manifest_sha256 or ""),
        ]
    if result.unlisted:
        document.append(
            Paragraph(
                f"Not in the manifest, so not checked: {listing(map(code, result.unlisted), 5)}."
            )
        )
    if result.rebuilt is None:
        return document
    same = sum(rebuilt.result == "same" for rebuilt in result.rebuilt)
    document.append(
        Paragraph(f"Rebuilding reproduced {same:,} of {count(len(result.rebuilt), 'digest')}.")
    )
    for kind, title in (("differs", "Not reproduced"), ("unknown", "Could not check")):
        if lines := [f"{r.file}: {r.reason}" for r in result.rebuilt if r.result == kind]:
            document += [Heading(title), Code("\n".join(lines))]
    for setup in dict.fromkeys(rebuilt.setup for rebuilt in result.rebuilt if rebuilt.setup):
        document += [
            Paragraph(
                "The publisher's setup code ran before the imports, and can shape an API. Read it:"
            ),
            Code(setup),
        ]
    return document
