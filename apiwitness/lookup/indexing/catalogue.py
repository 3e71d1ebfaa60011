"""Make the catalogue: the snapshot that answers for each release, and the project's packages."""

import contextlib
from pathlib import Path
from typing import Any

from packaging.requirements import Requirement
from packaging.version import Version

from ...environments.indexes import Sources, find_sources
from ...manifests.config.settings import Settings
from ...snapshots.store.folder import SnapshotSummary, Store, of_one_origin
from ...support.errors import InputError
from ...support.folders import checksum
from ...support.standard import PYTHON
from ..cache import StoredRelease, read_json, write_json
from ..catalogue import Used
from .used import ProjectPackages


def make_catalogue(
    folder: Path, store: Store, settings: Settings, project: ProjectPackages
) -> dict[str, Any]:
    """Of a release's snapshots, the one in which most was verified answers for it."""
    readable, unreadable = [], dict[str, dict[str, str]]()
    for summary in _meant(store.summaries(), settings):
        if reason := read_json(_mark(folder, store, summary.slot)).get("reason"):
            unreadable.setdefault(summary.name, {})[summary.version] = reason
        else:
            with contextlib.suppress(ValueError):  # not a version, so not a snapshot of ours
                Version(summary.version)
                readable.append(summary)
    asked = settings.options.python
    readable.sort(
        key=lambda s: (
            s.origin is not None,
            s.python in asked,
            s.verified,
            s.python == project.python,
        )
    )
    best = {(summary.name, summary.version): summary for summary in readable}
    latest = {s.name: s.cutoff for s in sorted(readable, key=lambda summary: summary.cutoff)}
    bases = {s.name: s.event_bases for s in reversed(readable) if s.event_bases}
    packages: dict[str, list[StoredRelease]] = {
        name: [] for name in sorted(latest, key=latest.__getitem__, reverse=True)
    }
    for summary in sorted(best.values(), key=lambda summary: Version(summary.version)):
        stored: Any = summary.model_dump(
            include={"name", "version", "digest", "roots", "slot", "verified"}
        )
        stored["event_bases"] = summary.event_bases or bases.get(summary.name, ())
        packages[summary.name].append(stored)
        unreadable.get(summary.name, {}).pop(summary.version, None)
    used = {name: _matched(one, packages.get(name, [])) for name, one in project.used.items()}
    content = {"packages": packages, "used": used, "unreadable": unreadable}
    return {**content, "problems": project.problems}


def set_aside(folder: Path, store: Store, slot: str, reason: str) -> None:
    """Leave a snapshot out of later catalogues, until its file changes."""
    write_json(_mark(folder, store, slot), {"reason": reason})


def _mark(folder: Path, store: Store, slot: str) -> Path:
    path, written = store.folder / slot, 0
    with contextlib.suppress(OSError):
        written = path.stat().st_mtime_ns
    return folder / f"unreadable-{checksum(f'{path} {written}')}"


def _matched(used: Used, releases: list[StoredRelease]) -> Used:
    """With the stored release that is the project's, and else the one that can stand in."""
    versions = [release["version"] for release in releases]
    allowed = Requirement(used["requirement"]).specifier
    fitting = [version for version in versions if allowed.contains(version, prereleases=True)]
    earlier = [v for v in versions if not used["version"] or Version(v) < Version(used["version"])]
    return {
        **used,
        "roots": tuple(sorted({root for release in releases for root in release["roots"]})),
        "stored": fitting[-1] if fitting and not used["unfollowed"] else None,
        "nearest": next(iter([*fitting[-1:], *earlier[-1:], *versions]), None),
    }


def _meant(summaries: list[SnapshotSummary], settings: Settings) -> list[SnapshotSummary]:
    """Without the packages that only share a name with those that the project uses."""
    try:
        sources = find_sources(settings)
    except InputError:  # a look-up does not depend on the project's files being in order
        sources = Sources()
    own = [
        summary
        for summary in summaries
        if summary.name == PYTHON
        or summary.origin in (None, sources.origin_of(summary.name))
        or not sources.is_declared(summary.name)
    ]
    return of_one_origin(own, sources.origin_of)
