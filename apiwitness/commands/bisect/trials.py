"""Install a set of pins and run the command, remembering each result so that a search can
resume."""

import contextlib
import dataclasses
import hashlib
import os
from collections.abc import Mapping, Sequence
from importlib.metadata import PathDistribution
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name
from pydantic import BaseModel

from reconcile.serialization import canonical

from ...environments.contents import LEFT_OUT
from ...environments.distribution import installed_distributions, read_distribution, site_packages
from ...environments.installer import Lock, Resolver
from ...environments.project import UserProject
from ...environments.uv import InstallError
from ...environments.virtual import Environment, Installation
from ...execution.comparison import lost_tests
from ...execution.results import LONGEST_SUMMARY, Run
from ...execution.runner import Runner
from ...manifests.config.models import Probe, fixed_time
from ...manifests.config.settings import Command
from ...snapshots.matrix.jobs import Job
from ...snapshots.sandbox.witnesses import LiveWitness
from ...support.cache import workspace
from ...support.errors import CouldNotFindOut
from ...support.files import write_atomically
from ...support.processes import was_cut_short
from ...support.progress import Progress
from ...support.words import listing, shorten

KEPT_OUTPUT = 6000


class Trial(BaseModel):
    """One environment, and what the command did in it."""

    versions: dict[str, str] = {}
    requires: dict[str, list[str]] = {}
    error: str | None = None
    """Why it could not be installed."""
    unknown: str | None = None
    """Why the command neither passed nor failed, as when it ran out of time."""
    passes: list[bool] = []
    """One for each time that the command passed or failed."""
    symptom: str = ""
    """The first failure, in one line."""
    clues: str = ""
    """What the failure printed and passed through, with the likeliest cause last."""


class _Saved(BaseModel):
    trials: dict[str, Trial] = {}
    expected: list[str] | None = None
    """The tests that pass in the good environment, which is the first to be tried."""


class Trials:
    """The environments that a search has tried."""

    def __init__(
        self,
        job: Job,
        requirements: Sequence[str],
        command: Command | None,
        project: UserProject | None,
        progress: Progress,
    ) -> None:
        """`job` gives the package, the interpreter, the sources and the limits."""
        self._job = job
        self._requirements = requirements
        self._command = command
        self._project = project
        self._progress = progress
        self._resolved: dict[bytes, Trial | dict[str, str]] = {}
        identity = [
            job.wanted.name,
            [place.address for place in job.sources.everywhere],
            job.wanted.python,
            job.wanted.setup,
            command,
            _fingerprint(project.folder) if project else None,
        ]
        self._file = job.cache / "bisect" / hashlib.sha256(canonical(identity)).hexdigest()[:32]
        self._saved = _Saved()
        with contextlib.suppress(OSError, ValueError):
            self._saved = _Saved.model_validate_json(self._file.read_bytes())
        self._earlier = set(self._saved.trials)
        self._used: set[str] = set()

    @property
    def count(self) -> int:
        """How many different environments this search has used."""
        return len(self._used)

    @property
    def resumed(self) -> int:
        """How many of those an interrupted search had already tried."""
        return len(self._used & self._earlier)

    def forget(self) -> None:
        """A search that has ended is not one to resume."""
        self._file.unlink(missing_ok=True)

    def run(
        self, constraints: Sequence[str], preferred: Mapping[str, str], label: str, times: int = 1
    ) -> Trial:
        """What is not constrained keeps its preferred version where it can."""
        versions = self._resolve(constraints, preferred)
        if isinstance(versions, Trial):
            return versions
        key = hashlib.sha256(canonical(versions)).hexdigest()[:32]
        self._used.add(key)
        trial = self._saved.trials.get(key) or Trial(versions=versions)
        if len(trial.passes) < times and not (trial.error or trial.unknown):
            with self._progress.step(label):
                self._install_and_run(trial, label, times)
            self._saved.trials[key] = trial
            self._save()
        if len(set(trial.passes)) > 1:
            self.forget()
            raise CouldNotFindOut(
                f"The command is flaky: in one environment ({label}) it passed "
                f"{sum(trial.passes)} of "
                f"{len(trial.passes)} times, so no release can be blamed. Make it reliable, "
                "and bisect again."
            )
        return trial

    def _save(self) -> None:
        """A trial without a result is made again, perhaps under a longer limit."""
        known = {key: trial for key, trial in self._saved.trials.items() if not trial.unknown}
        saved = self._saved.model_copy(update={"trials": known})
        write_atomically(self._file, saved.model_dump_json().encode(), durable=False)

    def _resolve(
        self, constraints: Sequence[str], preferred: Mapping[str, str]
    ) -> Trial | dict[str, str]:
        job, question = self._job, canonical([sorted(constraints), preferred])
        if question not in self._resolved:
            with workspace(job.cache) as folder:
                try:
                    self._resolved[question] = job.resolver(folder).versions(
                        self._requirements, fixed_time(job.wanted.as_of), constraints, preferred
                    )
                except InstallError as error:
                    self._resolved[question] = Trial(error=_lasting(error))
        return self._resolved[question]

    def _install_and_run(self, trial: Trial, label: str, times: int) -> None:
        job = self._job
        pins = [f"{name}=={version}" for name, version in trial.versions.items()]
        with workspace(job.cache) as folder:
            try:
                lock = _just_resolved(pins, job.resolver(folder))
                installation = Installation(
                    job.interpreter, job.sources, job.limits, lock, lambda: folder
                )
                environment = installation.environment()
            except InstallError as error:
                trial.error = _lasting(error)
                return
            trial.requires = _requirements_in(environment.location)
            while len(trial.passes) < times and not trial.unknown:
                if self._command and self._project:
                    runner = Runner(self._command, self._project, installation, label)
                    self._record(trial, runner.at_least(len(trial.passes) + 1)[-1])
                else:
                    self._import(trial, environment, folder)

    def _record(self, trial: Trial, run: Run) -> None:
        if run.obstacle:
            trial.unknown = f"{run.obstacle}. {run.advice}"
        elif run.code or run.failures:
            failure = run.failures[0] if run.failures else run.as_a_whole
            modules = (frame.installed or "" for frame in failure.frames)
            trial.passes.append(False)
            trial.symptom = failure.summary
            trial.clues = " ".join([run.output[-KEPT_OUTPUT:], *modules, failure.summary])
        elif lost := lost_tests(self._saved.expected or (), run.passed):
            trial.unknown = f"{listing(lost, 3)} did not run. See why it is skipped there."
        elif not run.is_clean:
            trial.unknown = "it ran no test. Check its paths, and why tests are skipped."
        else:
            trial.passes.append(True)
            if self._saved.expected is None:
                self._saved.expected = sorted(run.passed)

    def _import(self, trial: Trial, environment: Environment, folder: Path) -> None:
        job = self._job
        roots = read_distribution(
            job.wanted.name, job.wanted.version, "", site_packages(environment.location)
        ).main_roots
        result = LiveWitness(job.conditions, environment.location, folder).probe(
            Probe(name="import", code=f"import {', '.join(roots) or 'sys'}")
        )
        if result.outcome == "unknown" and was_cut_short(result.detail):
            trial.unknown = result.detail
            return
        trial.passes.append(result.outcome == "value")
        if result.outcome != "value":
            trial.clues = f"{result.text}: {result.detail}"
            trial.symptom = shorten(trial.clues, LONGEST_SUMMARY)


def _just_resolved(pins: list[str], resolver: Resolver) -> Lock:
    """Choosing the versions has left their pages in uv's cache, so the index need not be asked."""
    offline = resolver.sources.model_copy(update={"offline": True})
    with contextlib.suppress(InstallError):
        return dataclasses.replace(resolver, sources=offline).lock(pins, with_dependencies=False)
    return resolver.lock(pins, with_dependencies=False)


def _lasting(error: InstallError) -> str:
    """A network's failure is not to be remembered as a release's."""
    if error.transient:
        raise CouldNotFindOut(f"{error} Run the same command again to resume.") from error
    return str(error)


def _requirements_in(environment: Path) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for name, _, info in installed_distributions(environment):
        for line in PathDistribution(info).requires or ():
            with contextlib.suppress(InvalidRequirement):
                requirement = Requirement(line)
                if "extra" not in str(requirement.marker):
                    found.setdefault(name, []).append(canonicalize_name(requirement.name))
    return found


def _fingerprint(project: Path) -> list[tuple[str, int, int]]:
    """After an edit, what the command did before no longer holds."""
    found = []
    for parent, folders, files in os.walk(project):
        folders[:] = sorted(
            f
            for f in folders
            if f[0] != "." and f not in LEFT_OUT and not Path(parent, f, "pyvenv.cfg").exists()
        )
        for name in sorted(
            name for name in files if name.endswith((".py", ".sh", ".toml", ".cfg", ".ini"))
        ):
            status = Path(parent, name).lstat()
            found.append((os.path.join(parent, name), status.st_size, status.st_mtime_ns))
    return found
