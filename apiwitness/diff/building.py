"""Take snapshots of the sides that the store does not have."""

import dataclasses
import hashlib
import shutil
import zipfile
from pathlib import Path

from packaging.utils import InvalidWheelFilename, parse_wheel_filename

from reconcile.snapshot import Snapshot

from ..config.models import PackageConfig
from ..config.settings import Settings
from ..errors import CouldNotFindOut, InputError
from ..matrix.index import File, wheel_requires_python
from ..matrix.installer import InstallError, run_uv
from ..matrix.jobs import Job
from ..matrix.planning import choose_releases, plan
from ..matrix.releases import Release
from ..matrix.running import run_jobs
from ..matrix.sources import find_sources
from ..matrix.workspace import workspace
from ..progress import Progress
from ..store.folder import Store

PROJECT_FILES = ("pyproject.toml", "setup.py", "setup.cfg")
LEFT_OUT = (".git", ".nox", ".tox", "__pycache__", "node_modules")
# Only at the top: deeper down these may be the project's own packages.
STALE_OUTPUT = ("build", "dist")


def build_sides(
    texts: list[str], packages: dict[str, PackageConfig], settings: Settings, progress: Progress
) -> dict[str, Snapshot]:

    if len(settings.options.python) > 1:
        raise InputError("diff compares on one Python. Give --python once.")
    with workspace(settings.cache) as folder:
        jobs = [
            plan(packages[text], choose_releases(packages[text], settings)[-1:], settings)[0]
            if text in packages
            else _local_job(Path(text).absolute(), settings, folder / str(at), progress)
            for at, text in enumerate(texts)
        ]
        outcomes = run_jobs(
            [job.model_copy(update={"probes": ()}) for job in jobs], settings.jobs, progress
        )
    for text, outcome in zip(texts, outcomes, strict=True):
        if outcome.obstacle:
            raise CouldNotFindOut(f"{text} could not be installed. {outcome.obstacle.error}")
    return {
        text: Store(outcome.job.store).load(outcome.job.slot)
        for text, outcome in zip(texts, outcomes, strict=True)
    }


def _local_job(path: Path, settings: Settings, folder: Path, progress: Progress) -> Job:
    """Its snapshot goes to the cache: the store is for what an index calls by that version."""

    if not path.exists():
        raise InputError(
            f"{path} does not exist. Give name==version, a wheel, "
            "a project folder or a snapshot file."
        )
    wheel = _build_wheel(path, settings, folder, progress) if path.is_dir() else path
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
    release = Release(
        version,
        (
            File(
                filename=wheel.name,
                version=str(version),
                requires_python=wheel_requires_python(wheel),
            ),
        ),
    )
    job = plan(settings.package(name), [release], dataclasses.replace(settings, store=store))[0]
    return job.model_copy(update={"wheel": str(wheel)})


def _build_wheel(project: Path, settings: Settings, folder: Path, progress: Progress) -> Path:
    """Built from a copy, so that nothing is written into the project or taken from an old build."""

    if not any((project / name).is_file() for name in PROJECT_FILES):
        raise InputError(
            f"{project} has no pyproject.toml or setup.py. Give a project's top folder."
        )

    def left_out(parent: str, names: list[str]) -> list[str]:
        return [
            name
            for name in names
            if name in LEFT_OUT
            or name.endswith(".egg-info")
            or (name in STALE_OUTPUT and Path(parent) == project)
            or Path(parent, name, "pyvenv.cfg").exists()
            or Path(parent, name) in (settings.cache, settings.store)
        ]

    copy = folder / "project"
    shutil.copytree(project, copy, ignore=left_out, ignore_dangling_symlinks=True)
    if (project / ".git").exists():  # some projects take their version from it
        (copy / ".git").symlink_to(project / ".git")
    sources = find_sources(settings.options, settings.project)
    try:
        with progress.phase("Building", 1), progress.step(project.name):
            arguments = [
                "build",
                "--wheel",
                "--out-dir",
                str(folder),
                *(["--no-index"] if sources.no_index else []),
            ]
            run_uv(arguments, sources, copy, settings.options.limits.release_seconds)
    except InstallError as error:
        kind = CouldNotFindOut if error.obstacle.transient else InputError
        raise kind(f"{project} does not build. {error}") from error
    return next(folder.glob("*.whl"))
