"""The steps of `init`."""

import contextlib
from collections.abc import Sequence
from pathlib import Path

from packaging.version import Version

from ...environments.interpreters import own_interpreter
from ...environments.releases import LATELY_LISTED
from ...environments.specs import project_python
from ...manifests.config.loading import FILE_NAME
from ...manifests.config.models import PackageConfig
from ...manifests.config.settings import Settings
from ...snapshots.route import Snapshots
from ...support.errors import ApiwitnessError, InputError
from ...support.files import create_atomically, shown_path
from ...support.progress import Progress
from .configuration import Proposal, draft_configuration, draft_table
from .models import Initialized, Written
from .workflow import draft_upgrade_workflow, draft_workflow, own_source

WORKFLOW = ".github/workflows/apiwitness.yml"
UPGRADE_WORKFLOW = ".github/workflows/apiwitness-upgrade.yml"
SESSIONS = "from apiwitness.nox import register_sessions\n\nregister_sessions()\n"
NOXFILE = f'"""One session for each release that apiwitness watches: see `nox -l`."""\n\n{SESSIONS}'


def init(
    settings: Settings,
    requirements: Sequence[str] = (),
    install_from: str | None = None,
    progress: Progress | None = None,
) -> Initialized:
    """Write a configuration, a noxfile and workflows. All are drafted before any is written."""
    project = settings.project
    repository = next((f for f in (project, *project.parents) if (f / ".git").exists()), project)
    config = settings.config_file or project / FILE_NAME
    progress = progress or Progress()
    snapshots = Snapshots(settings, progress, LATELY_LISTED)
    draft = Proposal(settings.packages)
    if settings.config_file is None:
        draft = draft_configuration(requirements, settings, snapshots, progress)
    first_run = {package.requirement: _cost(package, snapshots) for package in draft.packages}
    configured = {package.name for package in settings.packages}
    wanted = [settings.package(text) for text in requirements] if settings.config_file else []
    heading = "tool.apiwitness.packages" if config.name == "pyproject.toml" else "packages"
    to_add = "\n".join(draft_table(p, heading) for p in wanted if p.name not in configured)
    source = install_from or own_source()
    workflow = draft_workflow(_within(repository, config), source, _pythons(settings))
    lock = _lock(settings, repository)
    for_pulls = lock and draft_upgrade_workflow(
        _within(repository, config), lock, source, _pythons(settings), _target(settings)
    )
    noxfile = project / "noxfile.py"
    files = [
        _create(config, draft.text, settings),
        _create(noxfile, NOXFILE, settings),
        _create(repository / WORKFLOW, workflow, settings),
        *([_create(repository / UPGRADE_WORKFLOW, for_pulls, settings)] if for_pulls else []),
    ]
    has_sessions = noxfile.is_file() and b"register_sessions" in noxfile.read_bytes()
    return Initialized(
        files=tuple(files),
        requirements=tuple(first_run),
        add_to_configuration=to_add or None,
        add_to_noxfile=None if has_sessions else SESSIONS,
        needs_source=any(file.written for file in files[2:]) and source is None,
        first_run=first_run,
        typing_only=draft.typing_only,
        lock=lock,
    )


def _cost(package: PackageConfig, snapshots: Snapshots) -> int | None:
    with contextlib.suppress(ApiwitnessError):  # the files are of use without the figure
        return len(snapshots.want(package, [r.version for r in snapshots.choose(package)]))
    return None


def _lock(settings: Settings, repository: Path) -> str | None:
    """The project's lock file, else its requirements file, from the top of the repository."""
    for file in (*settings.manifest.locks, settings.project / "requirements.txt"):
        if file.is_file() and file.resolve().is_relative_to(repository.resolve()):
            return _within(repository, file)
    return None


def _target(settings: Settings) -> str | None:
    """`upgrade` takes one Python, so of several that are configured it is told the newest."""
    pythons = settings.options.python
    return max(pythons, key=Version) if pythons[1:] else None


def _within(repository: Path, config: Path) -> str:
    if not config.resolve().is_relative_to(repository.resolve()):
        raise InputError(f"{config} is outside the repository. Move it to where CI can read it.")
    return config.resolve().relative_to(repository.resolve()).as_posix()


def _pythons(settings: Settings) -> list[str]:
    """The configured ones, else the project's; and last our own, which runs apiwitness."""
    own = own_interpreter().minor
    wanted = settings.options.python or [project_python(settings) or own]
    return [*(minor for minor in wanted if minor != own), own]


def _create(path: Path, text: str, settings: Settings) -> Written:
    return Written(
        path=shown_path(path, settings.shown_from), written=create_atomically(path, text.encode())
    )
