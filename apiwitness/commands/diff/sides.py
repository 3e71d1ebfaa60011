"""Turn each side of a diff into a snapshot."""

import contextlib
import re
import zipfile
from pathlib import Path

from packaging.utils import InvalidWheelFilename, parse_wheel_filename
from packaging.version import Version

from reconcile.snapshot import Record, Snapshot

from ...environments.copies import build_wheel
from ...manifests.config.models import PackageConfig
from ...manifests.config.settings import Settings
from ...manifests.finding import BUILD_FILES
from ...snapshots.loader import SnapshotLoader
from ...snapshots.matrix import Outcome
from ...snapshots.route import Snapshots
from ...snapshots.store.key import SnapshotKey
from ...support.errors import CouldNotFindOut, InputError
from ...support.progress import Progress
from ...support.snapshot_files import read_snapshot
from ...support.workspace import workspace


def load_sides(
    texts: list[str], settings: Settings, progress: Progress
) -> tuple[list[Snapshot], list[str]]:
    """The snapshots, and notes on how they were seen.

    A side that is only a version is that release of the other side's package.
    """
    named = next((text for text in texts if not _is_path(text) and not _is_version(text)), None)
    if named is None and any(_is_version(text) and not _is_path(text) for text in texts):
        raise InputError(
            "A version needs its package. Write it like: apiwitness diff httpx==0.27.2 0.28.0"
        )
    stem = re.split(r"[=<>~!]", named)[0] if named else None
    texts = [
        f"{stem}=={text}" if stem and _is_version(text) and not _is_path(text) else text
        for text in texts
    ]
    sides = {text: read_snapshot(Path(text)) for text in texts if _is_snapshot_file(text)}
    outcomes = _get([text for text in texts if text not in sides], settings, progress)
    sides |= {text: outcome.load() for text, outcome in outcomes.items()}
    notes = (note for outcome in outcomes.values() for note in outcome.notes)
    return [sides[text] for text in texts], list(dict.fromkeys(notes))


def are_releases(texts: list[str]) -> bool:
    """Whether each side is a release on an index, and none is a file or folder."""
    return not any(map(_is_path, texts))


def _get(texts: list[str], settings: Settings, progress: Progress) -> dict[str, Outcome]:
    snapshots = Snapshots(settings, progress)
    packages = {text: settings.package(text) for text in texts if not _is_path(text)}
    wanted = _taken_alike(packages, snapshots, settings)
    missing = [text for text in dict.fromkeys(texts) if text not in wanted]
    if missing and len(settings.options.python) > 1:
        raise InputError("diff compares on one Python. Give --python once.")
    with workspace(settings.cache) if missing else contextlib.nullcontext(Path()) as folder:
        for at, text in enumerate(missing):
            wanted[text] = (
                snapshots.want_newest(packages[text])
                if text in packages
                else _want_local(Path(text), snapshots, settings, folder / str(at), progress)
            ).model_copy(update={"probes": ()})
        outcomes = SnapshotLoader(snapshots, settings).get(
            list(wanted.values()), strict_extras=True
        )
    for text, outcome in zip(wanted, outcomes, strict=True):
        if outcome.obstacle:
            raise CouldNotFindOut(f"{text} could not be installed. {outcome.reason}")
    return dict(zip(wanted, outcomes, strict=True))


def _want_local(
    path: Path, snapshots: Snapshots, settings: Settings, folder: Path, progress: Progress
) -> SnapshotKey:
    """The snapshot of a wheel, or of the one that a project builds into `folder`."""
    path = path.absolute()
    if not path.exists():
        raise InputError(
            f"{path} does not exist. Give name==version, a wheel, "
            "a project folder or a snapshot file."
        )
    if path.is_dir() and not any((path / name).is_file() for name in BUILD_FILES):
        raise InputError(f"{path} has no pyproject.toml or setup.py. Give a project's top folder.")
    wheel = build_wheel(path, settings, folder, progress) if path.is_dir() else path
    try:
        name, version, _, _ = parse_wheel_filename(wheel.name)
    except InvalidWheelFilename as error:
        raise InputError(
            f"{wheel.name} is not named as a wheel is. Give it back its original name."
        ) from error
    if not zipfile.is_zipfile(wheel):
        raise InputError(f"{wheel} is not a whole wheel. Download or build it again.")
    wanted = snapshots.want(settings.package(name), [version])[0]
    return wanted.model_copy(update={"wheel": str(wheel)})


def _is_version(text: str) -> bool:
    """A package's name may start with a digit too, as `2to3` does."""
    is_dotted = text[:1].isdecimal() and "." in text and text.replace(".", "").isalnum()
    return is_dotted or text.isdecimal()


def _is_path(text: str) -> bool:
    if any(sign in text for sign in "=<>") and not Path(text).exists():
        return False
    return (
        Path(text).exists()
        or "/" in text
        or "\\" in text
        or text.lower().endswith((".whl", ".json", ".gz"))
    )


def _is_snapshot_file(text: str) -> bool:
    return _is_path(text) and not Path(text).is_dir() and not text.lower().endswith(".whl")


def _taken_alike(
    packages: dict[str, PackageConfig], snapshots: Snapshots, settings: Settings
) -> dict[str, SnapshotKey]:
    """What to ask for, if the pinned releases are all at hand in one kind of environment."""
    choices: dict[str, dict[str, Record]] = {}
    for text, package in packages.items():
        pins = [
            part.version
            for part in package.parsed.specifier
            if part.operator == "==" and "*" not in part.version
        ]
        records = snapshots.store.records(package.name, str(Version(pins[0]))) if pins else {}
        choices[text] = {
            slot.rpartition("/")[2]: record
            for slot, record in records.items()
            if _is_as_asked(record, package, settings)
            and snapshots.is_at_hand(SnapshotKey.like(record))
        }
    shared = set.intersection(*map(set, choices.values())) if choices else set()
    best = max(
        sorted(shared),
        key=lambda variant: sum(c[variant].symbols.verified for c in choices.values()),
        default=None,
    )
    return {text: SnapshotKey.like(choices[text][best]) for text in choices} if best else {}


def _is_as_asked(record: Record, package: PackageConfig, settings: Settings) -> bool:
    """Extras, a time or a Python that the user did not name may be any."""
    provenance, options = record.provenance, settings.options
    return (
        (not package.extras or package.extras == provenance.extras)
        and (package.additions, package.setup) == (provenance.additions, provenance.setup)
        and options.as_of in ("now", provenance.as_of)
        and (not options.python or provenance.python.startswith(f"{options.python[0]}."))
    )
