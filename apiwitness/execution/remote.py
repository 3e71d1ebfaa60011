"""Run the configured command on a cluster's workers, each in its own sandbox.

A worker gets the files that git tracks, the project's wheel and a lock. It gets no variable.
"""

import contextlib
import io
import os
import shutil
import subprocess
import tarfile
import threading
import warnings
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from reconcile.symbols import Frozen

from ..environments.indexes import Sources
from ..environments.installer import Lock
from ..environments.project import UserProject
from ..environments.repositories import Repository
from ..environments.uv import InstallError
from ..environments.virtual import Installation
from ..manifests.config.models import Limits, Options
from ..manifests.config.settings import Command, Settings
from ..snapshots.matrix.cluster import AnyTask, Cluster, Lost, connect, on_worker
from ..snapshots.matrix.jobs import BuildFailure
from ..snapshots.store.key import PLATFORM
from ..support.cache import RESULTS, trim, workspace
from ..support.errors import InputError
from ..support.files import write_atomically
from ..support.folders import default_cache, locate_store
from ..support.own_code import maker
from .results import Run
from .runner import Runner

LARGEST_SENT = 256 << 20


class CommandTask(AnyTask):
    """One run of the command, on its way to a worker. Its paths start from the archive's top."""

    line: str
    label: str
    inputs: dict[str, str]
    is_recorded: bool
    python: str
    sources: Sources
    limits: Limits
    lock: Lock
    top: str
    project: str
    shown_from: str
    wheel: str | None
    folder_wheels: tuple[str, ...]


class CommandAnswer(Frozen):
    """What a worker made of it."""

    run: Run | None = None
    failure: BuildFailure | None = None


@contextlib.contextmanager
def with_workers(settings: Settings) -> Iterator[Settings]:
    """The settings, with the scheduler's workers if the command may go to them.

    One with the user's rights may not, nor one whose files git does not track.
    """
    address, command, project = settings.options.scheduler, settings.command, settings.project
    if not (address and command and not command.is_trusted and _is_tracked(project.resolve())):
        yield settings
        return
    with connect(address, settings.options.jobs) as cluster, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")  # Dask's, at 10 MB
        yield replace(settings, workers=ClusterWorkers(cluster, command))


class ClusterWorkers:
    """Sends runs of one project's command to a cluster."""

    def __init__(self, cluster: Cluster, command: Command) -> None:
        self._command = command
        self.width = cluster.width
        self._cluster = cluster
        self._archive = b""
        self._turn = threading.Lock()

    def takes(self, command: Command) -> bool:
        """Only the configured command goes to them."""
        return command == self._command

    def run(self, runner: Runner, is_recorded: bool) -> Run:
        """What `runner.run_once` gives on a worker. Raises `InstallError`."""
        with self._turn:
            self._archive = self._archive or _archive(runner.project)
        task = _task(runner, is_recorded).model_dump_json(by_alias=True)
        line = runner.command.line
        try:
            text, recordings = self._cluster.call("tests", work, task, self._archive)
        except Lost as error:
            obstacle = f"the cluster could not run it ({error})"
            return Run(line, runner.label, obstacle=obstacle, advice="Run again.")
        answer = CommandAnswer.model_validate_json(text)
        if answer.run is None:
            assert answer.failure
            raise InstallError(answer.failure.error, transient=answer.failure.transient)
        files = [runner.project.settings.cache / RESULTS / p.name for p in answer.run.recordings]
        for file, content in zip(files, recordings, strict=True):
            write_atomically(file, content, durable=False)
        return replace(answer.run, command=line, recordings=tuple(files))


def _is_tracked(project: Path) -> bool:
    repository = Repository.around(project)
    files = (repository.top / name for name in repository.tracked) if repository else ()
    return any(file.is_relative_to(project) for file in files)


def _task(runner: Runner, is_recorded: bool) -> CommandTask:
    project, installation = runner.project, runner.installation
    contents = project.contents(is_trusted=False)
    place = contents.place_of(contents.project)
    return CommandTask(
        maker=maker(),
        platform=PLATFORM,
        line=runner.command.line,
        label=runner.label,
        inputs=runner.inputs,
        is_recorded=is_recorded,
        python=installation.interpreter.minor,
        sources=installation.sources,
        limits=installation.limits.model_copy(update={"command_seconds": runner.seconds}),
        lock=installation.lock,
        top=str(contents.place_of(contents.top)),
        project=str(place),
        shown_from=str(place / os.path.relpath(project.settings.shown_from, project.folder)),
        wheel=project.wheel.name if project.wheel else None,
        folder_wheels=tuple(wheel.name for wheel in project.folder_wheels),
    )


def _archive(project: UserProject) -> bytes:
    contents, buffer = project.contents(is_trusted=False), io.BytesIO()
    names = {path: str(contents.place_of(path)) for path in contents.files}
    names |= {wheel: wheel.name for wheel in filter(None, [project.wheel, *project.folder_wheels])}
    if sum(path.stat().st_size for path in names) > LARGEST_SENT:
        raise InputError(
            f"The tracked files of {project.folder} are past the limit of {LARGEST_SENT >> 20} MB "
            "for a cluster. Run without --scheduler, or with --no-run."
        )
    with tarfile.open(fileobj=buffer, mode="w:gz", compresslevel=1, dereference=True) as archive:
        for path, name in names.items():
            archive.add(path, name)
        for path, text in contents.links.items():
            link = tarfile.TarInfo(str(contents.place_of(path)))
            link.type, link.linkname = tarfile.SYMTYPE, text
            archive.addfile(link)
    return buffer.getvalue()


def work(text: str, archive: bytes) -> tuple[str, list[bytes]]:
    """On a worker: the answer to a task, and the content of each recording."""
    task, cache = CommandTask.model_validate_json(text), Path(default_cache())
    store, recordings = Path(locate_store()[0]), []
    try:
        with workspace(cache) as folder:
            run = _runner(task, archive, folder, store, cache).run_once(task.is_recorded)
        for path in run.recordings:
            recordings.append(path.read_bytes())
            path.unlink()
        answer = CommandAnswer(run=run)
    except (InstallError, OSError) as error:
        answer = CommandAnswer(failure=BuildFailure.of(error))
    trim(cache, store, task.limits.cache_mb)
    return answer.model_dump_json(), recordings


def _runner(task: CommandTask, archive: bytes, folder: Path, store: Path, cache: Path) -> Runner:
    interpreter, sources = on_worker(task, task.python, task.sources)
    sent = folder / "sent"
    with tarfile.open(fileobj=io.BytesIO(archive)) as files:
        # The sender can run any code here already, and a link may lead nowhere.
        files.extraction_filter = lambda member, _: member
        files.extractall(sent)
    if shutil.which("git"):  # a repository tells which of the files above the project go with it
        for arguments in (["init", "--quiet"], ["add", "--all", "--force"]):
            subprocess.run(["git", *arguments], cwd=sent / task.top, capture_output=True)
    shown_from = Path(os.path.normpath(sent / task.shown_from))
    settings = Settings(
        Options(limits=task.limits), (), sent / task.project, store, cache, shown_from=shown_from
    )
    wheels = tuple(sent / name for name in task.folder_wheels)
    project = UserProject(settings, sent / task.wheel if task.wheel else None, (), None, wheels)
    installation = Installation(interpreter, sources, task.limits, task.lock, lambda: folder)
    return Runner(Command(task.line), project, installation, task.label, task.inputs)
