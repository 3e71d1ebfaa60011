"""Run the user's command in a copy of the project, with the user's own rights."""

import contextlib
import functools
import os
import shutil
import threading
import zipfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from ..analysis.problems import Place
from ..environments.copies import Copy, copy_project
from ..environments.distribution import site_packages
from ..environments.project import UserProject
from ..environments.uv import InstallError
from ..environments.virtual import Environment, Installation
from ..manifests.config.settings import Command
from ..support import processes
from ..support.cache import workspace
from ..support.errors import InputError
from ..support.files import read_text, shown_path
from ..support.own_code import OWN_PACKAGES
from ..support.redaction import redact, remember, scrub
from ..support.shells import SHELL
from .comparison import Comparison, compare
from .results import Failure, Journals, Run

VARIABLE = "APIWITNESS_RESULTS"
PRIVATE_NAME = "_apiwitness_reporting"
# A .pth file, unlike PYTHONPATH or sitecustomize, outlasts wrappers and shadows nothing.
START_UP = f"import os; {VARIABLE!r} in os.environ and __import__({PRIVATE_NAME!r}).start()\n"
# Two runs may share a database or a port.
_one_at_a_time = threading.RLock()


class Runner:
    """The command in one installed environment, with the runs made so far."""

    def __init__(
        self, command: Command, project: UserProject, installation: Installation, label: str
    ) -> None:
        remember(command.line)
        self.command = command
        self.label = label
        self.runs: list[Run] = []
        self.project = project
        self.installation = installation

    @property
    def first(self) -> Run:
        """The first run, which is made if it has not been."""
        return self.at_least(1)[0]

    def at_least(self, times: int) -> list[Run]:
        """All the runs, after making as many as are lacking. Raises `InstallError`."""
        with _one_at_a_time:
            while len(self.runs) < times:
                with workspace(self.project.settings.cache) as folder:
                    self.runs.append(self._run(folder))
            return list(self.runs)

    def _run(self, folder: Path) -> Run:
        project, environment, line = (
            self.project,
            self.installation.environment(),
            self.command.line,
        )
        run = Run(line, self.label, project.scripts_of(line))
        try:
            environment.replace(project.wheels_for(environment.installed()))
        except InstallError as error:
            return replace(run, obstacle="the project cannot be installed", advice=str(error))
        _install_reporting(environment)
        copy = copy_project(project.folder, folder / "copy", project.settings, project.drafts)
        results = folder / "results"
        results.mkdir()
        variables = self._variables(copy, results)
        _refuse_outside_tool(line, variables["PATH"], environment)
        seconds = project.settings.options.limits.command_seconds
        invocation = SHELL.invocation(copy.redirect(line))
        try:
            with _editables_redirected(environment, copy):
                finished = processes.run(invocation, seconds=seconds, cwd=copy.path, env=variables)
        finally:
            processes.end_marked(f"APIWITNESS_COPY={copy.path}")
        places = {str(environment.location): "<environment>", str(copy.path): ".", str(folder): "…"}
        output = scrub(redact(finished.output.replace("\r\n", "\n")), places)
        run = replace(run, code=finished.code, output=output)
        if finished.timed_out:
            obstacle = f"it ran past the limit of {seconds:g} s"
            advice = "Raise limits.command_seconds if it needs longer."
            return replace(run, code=None, timed_out=True, obstacle=obstacle, advice=advice)
        if SHELL.found_no_program(line, finished.code, variables["PATH"]):
            raise InputError(
                f"The command cannot be run: {run.as_a_whole.summary}. "
                "Install what it needs with --with."
            )
        run = Journals(copy.path, places).read(results, run)
        return self._vetted(_Locator(project, copy, places).locate_all(run), copy, results)

    def _variables(self, copy: Copy, results: Path) -> dict[str, str]:
        """The user's own PYTHONPATH is dropped, since it could hold another release."""
        variables = copy.variables(os.environ)
        for name in ("PYTHONHOME", "CONDA_PREFIX"):
            variables.pop(name, None)
        location = str(self.installation.environment().location)
        # A project that is no package is made importable where it lies.
        importable = [] if self.project.wheel else [copy.path, copy.path / "src"]
        return variables | {
            "PATH": os.pathsep.join(
                [str(self.installation.environment().python.parent), variables["PATH"]]
            ),
            "PYTHONPATH": os.pathsep.join(map(str, importable)),
            "VIRTUAL_ENV": location,
            # So that `uv run` uses this environment as it is.
            "UV_PROJECT_ENVIRONMENT": location,
            "UV_NO_SYNC": "1",
            # Marks its processes, and no others that use the environment.
            "APIWITNESS_COPY": str(copy.path),
            VARIABLE: str(results),
        }

    def _vetted(self, run: Run, copy: Copy, results: Path) -> Run:
        """The run, with an obstacle if it did not test this environment."""
        installed = self.installation.environment().installed()
        for name, version in self.installation.environment().versions.items():
            if installed.get(name) != version and name not in self.project.names:
                obstacle = (
                    f"it left {name} {installed.get(name, 'uninstalled')} in the environment, "
                    "not the release under test"
                )
                return replace(run, obstacle=obstacle, advice="Take installing out of the command.")
        # What Python and pytest leave behind shows that they ran, and the journals that ours did.
        traces = set() if run.programs else {".pytest_cache"}
        traces |= set() if (results / "started").exists() else {"__pycache__"}
        if traces and any(traces.intersection(folders) for _, folders, _ in os.walk(copy.path)):
            return replace(
                run,
                obstacle="it ran a Python from outside the environment under test",
                advice="Call `python` and `pytest` by their bare names, not through tox or nox, "
                "and install what they need with --with.",
            )
        return run


def compare_sides(baseline: Runner | None, target: Runner) -> Comparison:
    """Run the command on both sides, and again if something newly fails."""
    for times in (1, 2):
        result = compare(baseline.at_least(times) if baseline else (), target.at_least(times))
        if not result.wants_rerun:
            break
    return result


class _Locator:
    """Finds the project's own files among the frames of a failure."""

    def __init__(self, project: UserProject, copy: Copy, places: dict[str, str]) -> None:
        self._project = project
        self._copy = copy.path
        self._places = places
        self._own = functools.cache(self._own_file)
        self._lines = functools.cache(self._read_lines)
        self._packaged: set[str] = set()
        if project.wheel:
            with zipfile.ZipFile(project.wheel) as wheel:
                self._packaged = set(wheel.namelist())

    def locate_all(self, run: Run) -> Run:
        """The run, with a place for each failure."""
        uncaught = run.uncaught
        # A step that failed earlier may have been tolerated.
        if uncaught and uncaught.exception.rpartition(".")[2] not in run.output:
            uncaught = None
        return replace(
            run,
            failures=tuple(map(self._locate, run.failures)),
            uncaught=self._locate(uncaught) if uncaught else None,
        )

    def _locate(self, failure: Failure) -> Failure:
        frames, place = [], self._place(self._own(failure.test.partition("::")[0]))
        for frame in failure.frames:
            if file := self._own(frame.file):
                place = self._place(file, frame.line)
                frames.append(replace(frame, file=file, source=place.source or ""))
            else:
                file = scrub(frame.file, self._places).replace("\\", "/")
                frames.append(replace(frame, file=file))
        return replace(failure, frames=tuple(frames), place=place)

    def _own_file(self, file: str) -> str | None:
        """The path in the project of a file in the copy, or of one that its wheel installed."""
        installed = Path(file).as_posix().rpartition("/site-packages/")[2]
        if installed in self._packaged:
            paths = [self._copy / installed, *sorted(self._copy.glob(f"*/{installed}"))]
        else:
            paths = [Path(os.path.normpath(self._copy / file))]
        for path in paths:
            if path.is_relative_to(self._copy):
                name = path.relative_to(self._copy).as_posix()
                if os.path.isfile(self._project.folder / name):
                    return name
        return None

    def _place(self, file: str | None, line: int | None = None) -> Place:
        if file is None:
            return Place()
        shown = shown_path(self._project.folder / file, self._project.settings.shown_from)
        source = "".join(self._lines(file)[line - 1 : line]).strip() if line else ""
        return Place(shown, line, source or None)

    def _read_lines(self, file: str) -> list[str]:
        try:
            return read_text(self._copy / file, errors="replace").split("\n")
        except (InputError, OSError):  # the command may have removed it
            return []


def _install_reporting(environment: Environment) -> None:
    site = site_packages(environment.location)[0]
    start_up = site / f"{PRIVATE_NAME}.pth"
    if not start_up.exists():
        source, ignored = OWN_PACKAGES / "introspect/reporting", shutil.ignore_patterns("*.pyc")
        shutil.copytree(source, site / PRIVATE_NAME, ignore=ignored, dirs_exist_ok=True)
        start_up.write_text(START_UP, encoding="ascii")


@contextlib.contextmanager
def _editables_redirected(environment: Environment, copy: Copy) -> Iterator[None]:
    """Make editable installs that lead into the project lead into the copy."""

    def rewrite(path: Path, content: bytes) -> None:
        path.unlink()  # it may be a hard link into uv's cache
        path.write_bytes(content)

    with contextlib.ExitStack() as restoring:
        for site in site_packages(environment.location):
            for path in (*site.glob("*.pth"), *site.glob("_*editable*.py")):
                original = path.read_bytes()
                redirected = os.fsencode(copy.redirect(os.fsdecode(original)))
                if redirected != original:
                    rewrite(path, redirected)
                    restoring.callback(rewrite, path, original)
        yield


def _refuse_outside_tool(command: str, path: str, environment: Environment) -> None:
    """A Python tool from elsewhere would run with its own packages, and test nothing here."""
    word = SHELL.program_of(command)
    if word is None:
        raise InputError(f"--command '{command}' is not a command. Check its quotes.")
    program = shutil.which(word, path=path)
    if (
        program is None
        or not Path(program).is_absolute()
        or Path(program).parent == environment.python.parent
    ):
        return
    with open(program, "rb") as stream:
        first = stream.readline(400)
    is_own_python = first.startswith(b"#!") and b"python" in first and b"/env " not in first
    if (
        is_own_python
        or Path(program).parent.name == "shims"
        or Path(program).match("Scripts/*.[eE][xX][eE]")  # a launcher, on Windows
        or Path(program).name.startswith("python")
    ):
        raise InputError(
            f"'{word}' would run from outside the environment under test. "
            "Install it there with --with, and call it by its bare name."
        )
