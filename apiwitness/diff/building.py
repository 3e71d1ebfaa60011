"""Take snapshots of the sides that the store does not have."""

import dataclasses
import hashlib
import zipfile
from pathlib import Path

from packaging.utils import InvalidWheelFilename, parse_wheel_filename

from reconcile.snapshot import Snapshot

from ..config.models import PackageConfig
from ..config.settings import Settings
from ..environments.project import build_wheel
from ..errors import CouldNotFindOut, InputError
from ..matrix.jobs import Job, Outcome
from ..matrix.planning import choose_releases, plan
from ..matrix.scheduling import run_jobs
from ..progress import Progress
from ..releases.files import ReleaseFile, wheel_requires_python
from ..releases.selection import ListedRelease
from ..snapshots.route import FromSite
from ..store.folder import Store
from ..support.workspace import workspace

PROJECT_FILES = ("pyproject.toml", "setup.py", "setup.cfg")


def build_sides(
    texts: list[str], packages: dict[str, PackageConfig], settings: Settings, progress: Progress
) -> dict[str, Snapshot]:
    if len(settings.options.python) > 1:
        raise InputError("diff compares on one Python. Give --python once.")
    outcomes: dict[str, Outcome] = {}
    if settings.site and (named := [text for text in texts if text in packages]):
        site = FromSite(settings, progress)
        for text in named:
            outcomes[text] = site.outcomes(packages[text], site.choose(packages[text])[-1:])[0]
    texts = [text for text in texts if text not in outcomes]
    with workspace(settings.cache) as folder:
        jobs = [
            plan(packages[text], choose_releases(packages[text], settings)[-1:], settings)[0]
            if text in packages
            else _local_job(Path(text).absolute(), settings, folder / str(at), progress)
            for at, text in enumerate(texts)
        ]
        jobs = [job.model_copy(update={"probes": ()}) for job in jobs]
        outcomes.update(zip(texts, run_jobs(jobs, settings.jobs, progress), strict=True))
    for text, outcome in outcomes.items():
        if outcome.obstacle:
            raise CouldNotFindOut(f"{text} could not be installed. {outcome.obstacle.error}")
    return {
        text: Store(outcome.job.store).load(outcome.job.slot) for text, outcome in outcomes.items()
    }


def _local_job(path: Path, settings: Settings, folder: Path, progress: Progress) -> Job:
    """Its snapshot goes to the cache: the store is for what an index calls by that version."""
    if not path.exists():
        raise InputError(
            f"{path} does not exist. Give name==version, a wheel, "
            "a project folder or a snapshot file."
        )
    if path.is_dir() and not any((path / name).is_file() for name in PROJECT_FILES):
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
    with wheel.open("rb") as stream:
        store = settings.cache / "local" / hashlib.file_digest(stream, "sha256").hexdigest()[:32]
    release = ListedRelease(
        version,
        (
            ReleaseFile(
                filename=wheel.name,
                version=str(version),
                requires_python=wheel_requires_python(wheel),
            ),
        ),
    )
    job = plan(settings.package(name), [release], dataclasses.replace(settings, store=store))[0]
    return job.model_copy(update={"wheel": str(wheel)})
