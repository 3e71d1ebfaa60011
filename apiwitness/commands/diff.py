"""`apiwitness diff`: what changed between two releases, wheels, project folders or snapshots."""

import re
import zipfile
from functools import partial
from pathlib import Path

from packaging.utils import InvalidWheelFilename, parse_wheel_filename
from packaging.version import Version

from reconcile.changes.models import SEVERITIES, Change, NotChecked
from reconcile.snapshot import Record, Snapshot
from reconcile.symbols import Frozen

from ..environments.contents import Contents
from ..environments.releases import LATELY_LISTED
from ..execution.building import build_wheel
from ..findings.accepted import apply_accepted
from ..findings.headline import no_change
from ..findings.models import Standing
from ..manifests.config.models import Accepted, PackageConfig
from ..manifests.config.settings import Settings
from ..manifests.finding import BUILD_FILES
from ..output.changes import change_lines, not_checked_lines, stale_line
from ..output.document import Document, Heading, Paragraph, section, words_for
from ..repair.advice import Advice, advise_from, advised_change, change_with
from ..snapshots.histories import Histories
from ..snapshots.loader import SnapshotLoader
from ..snapshots.matrix.jobs import Outcome
from ..snapshots.route import Snapshots
from ..snapshots.sandbox.box import sandbox_notes
from ..snapshots.store.derived import comparison_of
from ..snapshots.store.key import SnapshotKey
from ..support.errors import CouldNotFindOut, InputError
from ..support.progress import Progress
from ..support.snapshot_files import read_snapshot
from ..support.words import count, listing, sentence


class ComparedRelease(Frozen):
    """One of the two releases that were compared."""

    name: str
    version: str
    digest: str
    state: str
    error: str | None


class Diff(Frozen):
    """What changed between two releases."""

    old: ComparedRelease
    new: ComparedRelease
    changes: tuple[Change, ...]
    not_checked: tuple[NotChecked, ...]
    stale: tuple[Accepted, ...]
    """Accepted breaks that match nothing."""
    notes: tuple[str, ...] = ()

    @property
    def breaks(self) -> bool:
        """Whether a breaking change is left that the configuration does not accept."""
        return any(change.severity == "breaking" and not change.accepted for change in self.changes)

    @property
    def standing(self) -> Standing:
        """Wrong if there is a break that the configuration does not accept."""
        return "wrong" if self.breaks else "fine"


def diff(old: str, new: str, settings: Settings, progress: Progress) -> Diff:
    """Compare two of: `name==version`, a wheel, a project folder and a snapshot file."""
    (before, after), notes = load_sides([old, new], settings, progress)
    _refuse_incomparable({old: before, new: after})
    package = settings.package(after.record.name)
    comparison = comparison_of(
        before, after, package.event_bases or after.record.event_bases, settings.cache
    )
    changes, stale = apply_accepted(
        comparison, package.accepted, before.record.version, after.record.version
    )
    if are_releases([old, new]) and _is_upgrade(before, after):
        loader = SnapshotLoader(Snapshots(settings, progress, LATELY_LISTED), settings)
        histories = Histories(loader, installs=False)
        changes = [change_with(c, partial(_ask, histories, before, after)) for c in changes]
    elif not _is_upgrade(after, before):  # going back, nothing was removed or replaced
        changes = [advised_change(change, [before.api, after.api]) for change in changes]
    return Diff(
        old=_side(before),
        new=_side(after),
        changes=tuple(changes),
        not_checked=comparison.not_checked,
        stale=tuple(stale),
        notes=(*notes, *sandbox_notes([before.record, after.record])),
    )


def _is_upgrade(before: Snapshot, after: Snapshot) -> bool:
    old, new = before.record, after.record
    return old.name == new.name and Version(old.version) < Version(new.version)


def _ask(
    histories: Histories, before: Snapshot, after: Snapshot, path: str, keyword: str | None
) -> Advice:
    """Releases in between add to the evidence if they are stored, and none is installed for it."""
    return advise_from(histories, path, after, [before], keyword)


def _refuse_incomparable(sides: dict[str, Snapshot]) -> None:
    for text, side in sides.items():
        if not side.record.has_api:
            raise CouldNotFindOut(
                f"{text} does not import, so nothing of it can be compared: {side.record.error}"
            )
    names = {side.record.name for side in sides.values()}
    if len(names) > 1 and not set.intersection(*(set(s.api.package.roots) for s in sides.values())):
        raise InputError(
            f"{' and '.join(sides)} are different packages, with no module in common. "
            "Give two releases of one."
        )


def _side(snapshot: Snapshot) -> ComparedRelease:
    record = snapshot.record
    return ComparedRelease(
        name=record.name,
        version=record.version,
        digest=record.digest,
        state=record.state,
        error=record.error,
    )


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
    wanted = _stored_alike(packages, snapshots, settings)
    missing = [text for text in dict.fromkeys(texts) if text not in wanted]
    if missing and len(settings.options.python) > 1:
        raise InputError("diff compares on one Python. Give --python once.")
    for text in missing:
        wanted[text] = (
            snapshots.want_newest(packages[text])
            if text in packages
            else _want_local(Path(text), snapshots, settings, progress)
        ).model_copy(update={"probes": ()})
    outcomes = SnapshotLoader(snapshots, settings).get(list(wanted.values()), strict_extras=True)
    for text, outcome in zip(wanted, outcomes, strict=True):
        if outcome.obstacle:
            raise CouldNotFindOut(f"{text} could not be installed. {outcome.reason}")
    return dict(zip(wanted, outcomes, strict=True))


def _want_local(
    path: Path, snapshots: Snapshots, settings: Settings, progress: Progress
) -> SnapshotKey:
    """The snapshot of a wheel, or of the one that a project builds."""
    path = path.absolute()
    if not path.exists():
        raise InputError(
            f"{path} does not exist. Give name==version, a wheel, "
            "a project folder or a snapshot file."
        )
    if path.is_dir() and not any((path / name).is_file() for name in BUILD_FILES):
        raise InputError(f"{path} has no pyproject.toml or setup.py. Give a project's top folder.")
    wheel = build_wheel(Contents(path, settings), settings, progress) if path.is_dir() else path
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


def _stored_alike(
    packages: dict[str, PackageConfig], snapshots: Snapshots, settings: Settings
) -> dict[str, SnapshotKey]:
    """The keys of the pinned releases, if all are stored from one kind of environment."""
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


@words_for.register
def describe_diff(diff: Diff, brief: bool) -> Document:
    """The changes, by severity."""
    title = f"{diff.old.name} {diff.old.version} → " + (
        f"{diff.new.name} " if diff.new.name != diff.old.name else ""
    )
    document: Document = [Heading(title + diff.new.version, 1), Paragraph(_tally(diff))]
    for side in (diff.old, diff.new):
        if side.error:
            note = (
                f"{side.version} no longer imports ({side.error}). "
                "Its API was taken with the dependencies of its upload date."
            )
            document.append(Paragraph(note))
    groups = {
        **{
            severity.title(): [c for c in diff.changes if c.severity == severity and not c.accepted]
            for severity in SEVERITIES
        },
        "Accepted": [change for change in diff.changes if change.accepted],
    }
    for title, changes in groups.items():
        document += section(title, change_lines(changes))
    document += section("Not checked", not_checked_lines(diff.not_checked))
    document += section("Stale accepted breaks", [stale_line(entry) for entry in diff.stale])
    return document + section("Notes", list(diff.notes))


def _tally(diff: Diff) -> str:
    if not diff.changes:
        return no_change(diff.not_checked)
    open_changes = [change.severity for change in diff.changes if not change.accepted]
    parts = [f"{open_changes.count(severity):,} {severity}" for severity in SEVERITIES]
    if accepted := len(diff.changes) - len(open_changes):
        parts.append(f"{accepted:,} accepted")
    return sentence(f"{count(len(diff.changes), 'change')}: {listing(parts)}")
