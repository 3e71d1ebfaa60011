"""The steps of `publish`."""

from collections.abc import Sequence
from pathlib import Path

from filelock import FileLock
from packaging.utils import canonicalize_name

from ...environments.indexes import find_sources
from ...manifests.config.settings import Settings
from ...snapshots.store.folder import SnapshotSummary, Store, of_one_origin
from ...support.errors import CouldNotFindOut, InputError, did_you_mean
from ...support.files import refuse_file_as_folder
from ...support.folders import checksum
from ...support.progress import Progress
from ...support.workspace import lock_file
from .models import Publication
from .writer import SiteWriter


def publish(
    folder: Path,
    settings: Settings,
    only: Sequence[str] = (),
    progress: Progress | None = None,
    all_pairs: bool = False,
) -> Publication:
    """Add the stored packages, or `only` those named, to a site. What it already has stays."""
    settings.need_own_store("publish")
    refuse_file_as_folder(folder, str(folder))
    if folder.resolve().is_relative_to(settings.store.resolve()):
        raise InputError(f"{folder} is in the store. Give a folder of its own.")
    summaries = _chosen(settings, only)
    with FileLock(lock_file(settings.cache, f"site-{checksum(str(folder.resolve()))}")):
        return SiteWriter(folder, settings, progress or Progress()).write(summaries, all_pairs)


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
