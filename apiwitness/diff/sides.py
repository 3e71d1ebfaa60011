"""Turn each side of a diff into a snapshot."""

from pathlib import Path

from packaging.version import Version

from reconcile.snapshot import Record, Snapshot

from ..config.models import PackageConfig
from ..config.settings import Settings
from ..errors import InputError
from ..matrix.jobs import maker
from ..progress import Progress
from ..store.folder import read_snapshot
from ..store.opening import open_store


def load_sides(texts: list[str], settings: Settings, progress: Progress) -> list[Snapshot]:
    """A side that is only a version is that release of the other side's package."""
    named = next((text for text in texts if not _is_path(text) and not _is_version(text)), None)
    if named is None and any(_is_version(text) and not _is_path(text) for text in texts):
        raise InputError(
            "A version needs its package. Write it like: apiwitness diff httpx==0.27.2 0.28.0"
        )
    stem = named.partition("==")[0] if named else None
    texts = [
        f"{stem}=={text}" if stem and _is_version(text) and not _is_path(text) else text
        for text in texts
    ]
    packages = {text: settings.package(text) for text in texts if not _is_path(text)}
    sides = _stored(packages, settings)
    sides.update({text: read_snapshot(Path(text)) for text in texts if _is_snapshot_file(text)})
    if missing := [text for text in dict.fromkeys(texts) if text not in sides]:
        from .building import build_sides  # slow to import, and stored sides do not need it

        sides.update(build_sides(missing, packages, settings, progress))
    return [sides[text] for text in texts]


def _is_version(text: str) -> bool:
    return text[:1].isdecimal() and "." in text and text.replace(".", "").isalnum()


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


def _stored(packages: dict[str, PackageConfig], settings: Settings) -> dict[str, Snapshot]:
    """Stored snapshots of pinned releases, if there are some that were all taken the same way."""
    options = settings.options
    # On an index of one's own, a version's files may have been replaced.
    if not packages or (not settings.site and (options.find_links or options.index_url)):
        return {}
    store = open_store(settings.store, settings.site, options.offline)
    choices: dict[str, dict[str, tuple[str, Record]]] = {}
    for text, package in packages.items():
        pins = [
            part.version
            for part in package.parsed.specifier
            if part.operator == "==" and "*" not in part.version
        ]
        records = store.records(package.name, str(Version(pins[0]))) if pins else {}
        choices[text] = {
            slot.rpartition("/")[2]: (slot, record)
            for slot, record in records.items()
            if _fits(record, package, settings)
        }
    shared = set.intersection(*map(set, choices.values())) if choices else set()
    best = max(
        sorted(shared),
        key=lambda variant: sum(c[variant][1].symbols.verified for c in choices.values()),
        default=None,
    )
    try:
        return {text: store.load(choices[text][best][0]) for text in choices} if best else {}
    except InputError:  # damaged, and about to be built again
        return {}


def _fits(record: Record, package: PackageConfig, settings: Settings) -> bool:
    provenance, options = record.provenance, settings.options
    return (
        (provenance.maker == maker() or options.offline or settings.site is not None)
        and (not package.extras or package.extras == provenance.extras)
        and (package.additions, package.setup) == (provenance.additions, provenance.setup)
        and options.as_of in ("now", provenance.as_of)
        and (not options.python or provenance.python.startswith(f"{options.python[0]}."))
    )
