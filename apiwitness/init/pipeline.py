"""The steps of `init`."""

from collections.abc import Sequence
from pathlib import Path

from ..analysis import shown_path
from ..config.loading import FILE_NAME
from ..config.settings import Settings
from ..environments import own_interpreter
from ..errors import InputError
from ..progress import Progress
from ..support.files import create_atomically
from .configuration import draft_configuration, draft_table
from .models import Initialized, Written
from .workflow import draft_workflow, own_source

WORKFLOW = ".github/workflows/apiwitness.yml"
SESSIONS = "from apiwitness.nox import register_sessions\n\nregister_sessions()\n"
NOXFILE = f'"""One session for each release that apiwitness watches: see `nox -l`."""\n\n{SESSIONS}'


def init(
    settings: Settings,
    requirements: Sequence[str] = (),
    install_from: str | None = None,
    progress: Progress | None = None,
) -> Initialized:
    """Write a configuration, a noxfile and a workflow. All are drafted before any is written."""
    project = settings.project
    repository = next((f for f in (project, *project.parents) if (f / ".git").exists()), project)
    config = settings.config_file or project / FILE_NAME
    watched, configuration = tuple(package.requirement for package in settings.packages), ""
    if settings.config_file is None:
        watched, configuration = draft_configuration(requirements, settings, progress or Progress())
    configured = {package.name for package in settings.packages}
    wanted = [settings.package(text) for text in requirements] if settings.config_file else []
    heading = "tool.apiwitness.packages" if config.name == "pyproject.toml" else "packages"
    to_add = "\n".join(draft_table(p, heading) for p in wanted if p.name not in configured)
    source = install_from or own_source()
    workflow = draft_workflow(_within(repository, config), source, _pythons(settings))
    noxfile = project / "noxfile.py"
    files = [
        _create(config, configuration, settings),
        _create(noxfile, NOXFILE, settings),
        _create(repository / WORKFLOW, workflow, settings),
    ]
    has_sessions = noxfile.is_file() and b"register_sessions" in noxfile.read_bytes().replace(
        b"\0", b""
    )
    return Initialized(
        files=tuple(files),
        requirements=watched,
        add_to_configuration=to_add or None,
        add_to_noxfile=None if has_sessions else SESSIONS,
        needs_source=files[-1].written and source is None,
    )


def _within(repository: Path, config: Path) -> str:
    if not config.resolve().is_relative_to(repository.resolve()):
        raise InputError(f"{config} is outside the repository. Move it to where CI can read it.")
    return config.resolve().relative_to(repository.resolve()).as_posix()


def _pythons(settings: Settings) -> list[str]:
    """The configured ones and then ours, so that the night's default is the same as here."""
    own = own_interpreter().minor
    return [*(minor for minor in settings.options.python if minor != own), own]


def _create(path: Path, text: str, settings: Settings) -> Written:
    return Written(
        path=shown_path(path, settings.shown_from), written=create_atomically(path, text.encode())
    )
