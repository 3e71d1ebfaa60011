"""Take published snapshots again, from their provenance alone, and compare the digests."""

import dataclasses
from collections.abc import Mapping
from typing import Literal

from packaging.utils import canonicalize_name
from packaging.version import Version

from reconcile.snapshot import Record

from ...environments.releases import JUST_LISTED
from ...manifests.config.settings import Settings
from ...snapshots.matrix import BuildFailure, Outcome
from ...snapshots.route import Snapshots
from ...snapshots.store.key import PLATFORM, SnapshotKey
from ...support.progress import Progress
from ...support.words import listing
from ...support.workspace import workspace
from .models import Rebuilt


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
