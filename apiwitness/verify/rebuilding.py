"""Take published snapshots again, from their provenance alone, and compare the digests."""

from collections.abc import Mapping
from pathlib import Path
from typing import Literal

from packaging.utils import canonicalize_name
from packaging.version import Version

from reconcile.snapshot import Record
from reconcile.symbols import Frozen
from reconcile.versions import minor_of

from ..config.settings import Settings
from ..environments.interpreters import find_interpreter
from ..environments.sources import find_sources
from ..matrix.jobs import PLATFORM, Job, Obstacle, Outcome
from ..matrix.scheduling import run_jobs
from ..progress import Progress
from ..render.words import listing
from ..store.folder import Store
from ..support.workspace import workspace


class Rebuilt(Frozen):
    file: str
    name: str
    version: str
    result: Literal["same", "differs", "unknown"]
    digest: str
    rebuilt_digest: str | None = None
    reason: str = ""
    setup: str = ""
    """The publisher's own code, which ran before the imports, here too."""


def rebuild(records: Mapping[str, Record], settings: Settings, progress: Progress) -> list[Rebuilt]:
    """`records` are by file. Each gets an empty store, so that nothing earlier can stand in."""
    with workspace(settings.cache) as folder:
        jobs = [
            _job(record, settings, folder / str(at)) for at, record in enumerate(records.values())
        ]
        outcomes = run_jobs(jobs, settings.jobs, progress, strict_extras=False)
        return [
            _compare(file, record, outcome)
            for (file, record), outcome in zip(records.items(), outcomes, strict=True)
        ]


def _job(record: Record, settings: Settings, store: Path) -> Job:
    taken = record.provenance
    python = minor_of(taken.python)
    interpreter = find_interpreter(python)
    obstacle, pins, extras = None, [], []
    try:  # a stranger's text is about to become a requirements file
        pins = [
            f"{canonicalize_name(p.name, validate=True)}=={Version(p.version)}"
            for p in taken.dependencies
        ]
        extras = [canonicalize_name(extra, validate=True) for extra in taken.extras]
    except ValueError:
        obstacle = "Its provenance holds something that is not a name and a version."
    if taken.platform != PLATFORM:
        obstacle = f"It was taken on {taken.platform}, and this is {PLATFORM}."
    elif interpreter is None:
        obstacle = f"Python {python} is not installed. Try `uv python install {python}`."
    return Job(
        name=record.name,
        version=record.version,
        extras=tuple(extras),
        additions=tuple(pins),
        python=python,
        interpreter=interpreter,
        obstacle=Obstacle(state="no-interpreter", error=obstacle) if obstacle else None,
        setup=taken.setup,
        limits=settings.options.limits,
        sources=find_sources(settings.options, settings.project),
        session=f"{record.name}-{record.version}",
        store=store,
        cache=settings.cache,
    )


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
        return "unknown", outcome.obstacle.error if outcome.obstacle else ""
    then, now = (
        published.provenance,
        Store(outcome.job.store).records()[outcome.job.slot].provenance,
    )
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
