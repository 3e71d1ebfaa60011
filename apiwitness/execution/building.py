"""Build the user's project: with their rights if it is trusted, and else in a sandbox."""

import tempfile
import warnings
import zipfile
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import takewhile
from pathlib import Path, PurePosixPath

from build import (
    BuildBackendException,
    BuildException,
    BuildSystemTableValidationError,
    ProjectBuilder,
)
from pyproject_hooks import BuildBackendWarning

from ..environments.contents import Contents
from ..environments.copies import Copy, copy_project
from ..environments.indexes import find_sources
from ..environments.installer import Resolver
from ..environments.interpreters import interpreters_by_nearness
from ..environments.project import BuildError, UserProject, user_project
from ..environments.specs.current import project_python
from ..environments.uv import InstallError, run_uv
from ..environments.virtual import Environment
from ..manifests.config.models import fixed_time
from ..manifests.config.settings import Command, Settings
from ..snapshots.sandbox.box import Box
from ..support.cache import workspace
from ..support.errors import CouldNotFindOut
from ..support.files import read_bytes, write_atomically
from ..support.progress import Progress
from ..support.redaction import redact, scrub
from ..support.words import shorten
from .launching import NoSandbox, remove_special_files
from .remembered import lasting_variables, place_for

LONGEST_ERROR = 400


def built_project(
    settings: Settings,
    command: Command,
    progress: Progress,
    drafts: Mapping[Path, bytes] | None = None,
) -> UserProject:
    """The project, built with the same rights as the command has."""

    def build(folder: Path) -> Path:
        if folder == settings.project:
            return build_wheel(unbuilt.contents(command.is_trusted), settings, progress, drafts)
        contents = Contents(folder, settings, command.is_trusted)
        return build_wheel(contents, settings, progress, drafts)

    unbuilt = UserProject(settings, None, (), drafts)
    try:  # the copies for its runs then need no second listing
        return replace(user_project(settings, build, drafts), _contents=unbuilt._contents)
    except NoSandbox:  # nor can the command run, which will say so
        return unbuilt


def drafts_in_wheel(wheel: Path | None, drafts: Mapping[Path, bytes]) -> dict[str, bytes]:
    """The drafts by the members that their files are in the unedited project's wheel."""
    found: dict[str, bytes] = {}
    if wheel is None:
        return found
    with zipfile.ZipFile(wheel) as built:
        for name in map(PurePosixPath, built.namelist()):
            namesakes = (path for path in drafts if path.name == name.name)
            same = [path for path in namesakes if read_bytes(path) == built.read(str(name))]
            # A build may put a folder under another name, so the longest common ending decides.
            if same:
                found[str(name)] = drafts[max(same, key=partial(_common_ending, name))]
    return found


def _common_ending(member: PurePosixPath, path: Path) -> int:
    return sum(takewhile(bool, map(str.__eq__, member.parts[::-1], path.parts[::-1])))


def build_wheel(
    contents: Contents,
    settings: Settings,
    progress: Progress,
    drafts: Mapping[Path, bytes] | None = None,
) -> Path:
    """The project's wheel, which stays in the cache for as long as the project is the same.

    Raises `NoSandbox` if it needs one, and there is none.
    """
    question = (
        contents.fingerprint(drafts),
        [repository.description for repository in contents.repositories],
        lasting_variables() if contents.is_trusted else None,
        project_python(settings),
    )
    folder, name = place_for(("wheel", *question), settings), contents.project.name
    if not settings.rerun and (known := next(folder.glob("*.whl"), None)):
        return known
    with workspace(settings.cache) as scratch, progress.phase("Building", 1), progress.step(name):
        copy = copy_project(contents, scratch / "box/copy", drafts)
        (built := scratch / "box/built").mkdir()
        try:
            if contents.is_trusted:
                arguments = ["build", "--wheel", "--out-dir", str(built)]
                seconds = settings.options.limits.release_seconds
                run_uv(arguments, find_sources(settings), copy.path, seconds, adjust=copy.variables)
            else:
                _SandboxedBuild(copy, settings, scratch).run(built)
            if (wheel := next(built.glob("*.whl"), None)) is None:
                raise InstallError("Its build backend made no wheel.")
        except InstallError as error:
            kind = CouldNotFindOut if error.transient else BuildError
            raise kind(f"{name} does not build. {error}") from error
        if not contents.is_unchanged:  # edited meanwhile, so it is not the wheel of that content
            folder = place_for(("wheel", scratch), settings)
        for other in folder.glob("*.whl"):
            other.unlink()
        write_atomically(folder / wheel.name, wheel.read_bytes(), durable=False)
    return folder / wheel.name


class _SandboxedBuild:
    """uv installs what the build needs, which takes the network. The backend runs without it."""

    def __init__(self, copy: Copy, settings: Settings, scratch: Path) -> None:
        self._copy = copy
        self._settings = settings
        self._scratch = scratch
        self._interpreter = next(interpreters_by_nearness(project_python(settings)))
        self._needs: set[str] = set()
        self._environment = scratch

    def run(self, into: Path) -> None:
        # The library would print the backend's warnings, which are about the project's packaging.
        warnings.filterwarnings("ignore", category=BuildBackendWarning)
        try:
            builder = ProjectBuilder(self._copy.path, runner=self._call_backend)
            self._install(builder.build_system_requires)
            if more := builder.get_requires_for_build("wheel") - self._needs:
                self._install(more)
            builder.build("wheel", into)
        except BuildBackendException as error:
            if isinstance(error.exception, InstallError | NoSandbox):
                raise error.exception from None
            raise InstallError(str(error)) from error
        except (BuildException, BuildSystemTableValidationError) as error:
            raise InstallError(str(error)) from error
        remove_special_files(into)

    def _install(self, needs: Collection[str]) -> None:
        self._needs.update(needs)
        sources, options = find_sources(self._settings), self._settings.options
        folder = Path(tempfile.mkdtemp(dir=self._scratch))
        resolver = Resolver(self._interpreter, sources, folder, options.limits.release_seconds)
        environment = Environment(self._interpreter, sources, folder, options.limits)
        if self._needs:
            environment.install(resolver.lock(sorted(self._needs), fixed_time(options.as_of)))
        self._environment = environment.location

    def _call_backend(
        self,
        cmd: Sequence[str],
        cwd: str | None = None,
        extra_environ: Mapping[str, str] | None = None,
    ) -> None:
        _, script, hook, exchange = cmd
        readable = [Path(script).parent, *self._copy.borrowed]
        scratch, seconds = self._scratch / "box", self._settings.options.limits.release_seconds
        box = Box(self._environment, self._interpreter, scratch, readable, [Path(exchange)])
        if not box.is_real:
            raise NoSandbox(box.no_sandbox)
        command = [str(box.python), script, hook, exchange]
        finished = box.run(command, seconds, cwd=self._copy.path, variables=extra_environ or {})
        remove_special_files(Path(exchange))
        if finished.timed_out:
            raise InstallError(f"It ran past {seconds:g} s. Raise limits.release_seconds.")
        if finished.code:
            said = scrub(redact(finished.output), {str(self._copy.path): ".", **box.places})
            raise InstallError(
                f"{shorten(' '.join(said.strip().splitlines()[-3:]), LONGEST_ERROR)} "
                "It was built in the sandbox, which has no network. `--trust` lifts that."
            )
