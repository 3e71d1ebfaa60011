"""Run what `bisect` was given, a command or else an import, on each of its sides."""

import contextlib
import functools
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from packaging.utils import canonicalize_name

from ...environments.distribution import read_distribution, site_packages
from ...environments.project import UserProject
from ...environments.uv import InstallError
from ...environments.virtual import Installation
from ...execution.mixing import Mixer, lock_preferring
from ...execution.results import Failure, Run
from ...execution.runner import Runner
from ...execution.trials import Repeatable
from ...manifests.config.models import Probe
from ...manifests.config.settings import Settings
from ...snapshots.matrix.jobs import Job
from ...snapshots.sandbox.witnesses import LiveWitness
from ...support.cache import workspace
from ...support.errors import CouldNotFindOut
from ...support.processes import was_cut_short
from ...support.progress import Progress

KEPT_OUTPUT = 6000


class PackageImport:
    """Importing the package in the sandbox, which stands in for a command."""

    def __init__(self, job: Job, installation: Installation, label: str) -> None:
        self.installation = installation
        self._job = job
        self._label = label
        self._runs: list[Run] = []

    def varied(
        self, inputs: Mapping[str, str] | None, installation: Installation, label: str
    ) -> "PackageImport":
        """The same import in another environment."""
        return PackageImport(self._job, installation, label)

    def at_least(self, times: int) -> list[Run]:
        """All the runs, after making as many as are lacking. Raises `InstallError`."""
        while len(self._runs) < times:
            self._runs.append(self._run())
        return list(self._runs)

    def remember(self) -> None:
        """An import is quick enough to repeat."""

    def _run(self) -> Run:
        job, location = self._job, self.installation.location()
        sites = site_packages(location)
        roots = read_distribution(job.wanted.name, job.wanted.version, "", sites).main_roots
        probe = Probe(name="import", code=f"import {', '.join(roots) or 'sys'}")
        with workspace(job.cache) as folder:
            result = LiveWitness(job.conditions, location, folder).probe(probe)
        run = Run(probe.code, self._label, code=0)
        if result.outcome == "unknown" and was_cut_short(result.detail):
            return replace(run, code=None, obstacle=result.detail)
        failure = Failure("", exception=result.text, message=result.detail)
        return run if result.outcome == "value" else replace(run, code=1, uncaught=failure)


class Ends(contextlib.ExitStack):
    """The environments that may be the good one or the bad one. Use it in `with`, which removes
    what was installed."""

    def __init__(
        self,
        job: Job,
        requirements: Sequence[str],
        project: UserProject | None,
        settings: Settings,
        progress: Progress,
    ) -> None:
        """`job` gives the package, the interpreter, the sources and the limits."""
        super().__init__()
        self.progress = progress
        self.tried: dict[str, Repeatable] = {}
        self._job = job
        self._requirements = requirements
        self._project = project
        self._settings = settings
        self._folder = functools.cache(lambda: self.enter_context(workspace(job.cache)))

    def runner(self, versions: Mapping[str, str], label: str, times: int = 1) -> Repeatable:
        """The command with those versions, once it has run so often. Raises `InstallError`."""
        job, command = self._job, self._settings.command
        try:
            resolver = job.resolver(self._folder())
            lock = lock_preferring(resolver, self._requirements, versions, self._settings)
            if (runner := self.tried.get(lock.resolution)) is None:
                where = Installation(job.interpreter, job.sources, job.limits, lock, self._folder)
                runner = PackageImport(job, where, label)
                if command and self._project:
                    runner = Runner(command, self._project, where, label)
            with self.progress.step(label):
                runner.at_least(times)
        except InstallError as error:
            if error.transient:  # a network's failure says nothing of a release
                raise CouldNotFindOut(f"{error} Run the same command again to resume.") from error
            raise
        return self.tried.setdefault(lock.resolution, runner)

    def passes(self, versions: Mapping[str, str], label: str) -> bool:
        """Whether the command can be seen to work with those versions."""
        with contextlib.suppress(InstallError):
            return self.runner(versions, label).at_least(1)[0].is_clean
        return False

    def mixer(self, good: Repeatable, bad: Repeatable) -> Mixer:
        """Makes the environments between two of them."""
        return Mixer(good.installation, bad.installation, self._settings, self._requirements)


def first_failure(run: Run) -> Failure:
    """That of its first test, else its own."""
    return run.failures[0] if run.failures else run.as_a_whole


def named_in(run: Run) -> list[str]:
    """The words of a failure that may name a package, the likeliest first."""
    failure = first_failure(run)
    modules = (frame.installed or "" for frame in failure.frames)
    clues = " ".join([run.output[-KEPT_OUTPUT:], *modules, failure.summary])
    return list(map(canonicalize_name, reversed(re.findall(r"[A-Za-z][\w-]+", clues))))
