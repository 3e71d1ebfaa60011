"""Install a set of pins and run the command, remembering each result so that a search can
resume."""

import contextlib
import dataclasses
import hashlib
import os
import re
from collections.abc import Mapping, Sequence
from importlib.metadata import PathDistribution
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name
from pydantic import BaseModel

from reconcile.serialization import canonical

from ...environments.copies import LEFT_OUT
from ...environments.distribution import installed_distributions, read_distribution, site_packages
from ...environments.installer import Lock, Resolver
from ...environments.project import UserProject
from ...environments.uv import InstallError
from ...environments.virtual import Environment
from ...manifests.config.models import Probe, fixed_time
from ...snapshots.matrix import Job
from ...snapshots.sandbox import LiveWitness
from ...support.errors import CouldNotFindOut
from ...support.files import write_atomically
from ...support.progress import Progress
from ...support.words import shorten
from ...support.workspace import workspace

KEPT_OUTPUT = 6000
ERROR_LINE = re.compile(r"(?m)^(?:E +)?([\w.]*(?:Error|Exception)\b.*)$")


class Tried(BaseModel):
    """One environment, and what the command did in it."""

    versions: dict[str, str] = {}
    error: str | None = None
    """Why it could not be installed."""
    passes: list[bool] = []
    """One for each time that the command ran."""
    output: str = ""
    requires: dict[str, list[str]] = {}

    @property
    def symptom(self) -> str:
        """The last error in the command's output, else its last line."""
        lines = ERROR_LINE.findall(self.output) or self.output.strip().splitlines()
        return shorten(lines[-1].strip(), 400) if lines else ""


class _Notebook(BaseModel):
    tried: dict[str, Tried] = {}


class Trials:
    """The environments that a search has tried."""

    def __init__(
        self,
        job: Job,
        requirements: Sequence[str],
        command: str | None,
        project: UserProject | None,
        progress: Progress,
    ) -> None:
        """`job` gives the package, the interpreter, the sources and the limits."""
        self._job = job
        self._requirements = requirements
        self._command = command
        self._project = project
        self._progress = progress
        self._resolved: dict[bytes, Tried | dict[str, str]] = {}
        identity = [
            job.wanted.name,
            [place.address for place in job.sources.everywhere],
            job.wanted.python,
            job.wanted.setup,
            command,
            _fingerprint(project.folder) if project else None,
        ]
        self._file = job.cache / "bisect" / hashlib.sha256(canonical(identity)).hexdigest()[:32]
        self._notebook = _Notebook()
        with contextlib.suppress(OSError, ValueError):
            self._notebook = _Notebook.model_validate_json(self._file.read_bytes())
        self._earlier = set(self._notebook.tried)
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
    ) -> Tried:
        """What is not constrained keeps its preferred version where it can."""
        versions = self._resolve(constraints, preferred)
        if isinstance(versions, Tried):
            return versions
        key = hashlib.sha256(canonical(versions)).hexdigest()[:32]
        self._used.add(key)
        tried = self._notebook.tried.get(key) or Tried(versions=versions)
        if len(tried.passes) < times and not tried.error:
            with self._progress.step(label):
                self._install_and_run(tried, times)
            self._notebook.tried[key] = tried
            write_atomically(self._file, self._notebook.model_dump_json().encode(), durable=False)
        if len(set(tried.passes)) > 1:
            self.forget()
            raise CouldNotFindOut(
                f"The command is flaky: in one environment ({label}) it passed "
                f"{sum(tried.passes)} of "
                f"{len(tried.passes)} times, so no release can be blamed. Make it reliable, "
                "and bisect again."
            )
        return tried

    def _resolve(
        self, constraints: Sequence[str], preferred: Mapping[str, str]
    ) -> Tried | dict[str, str]:
        job, question = self._job, canonical([sorted(constraints), preferred])
        if question not in self._resolved:
            with workspace(job.cache) as folder:
                try:
                    self._resolved[question] = job.resolver(folder).versions(
                        self._requirements, fixed_time(job.wanted.as_of), constraints, preferred
                    )
                except InstallError as error:
                    self._resolved[question] = Tried(error=_lasting(error))
        return self._resolved[question]

    def _install_and_run(self, tried: Tried, times: int) -> None:
        job = self._job
        pins = [f"{name}=={version}" for name, version in tried.versions.items()]
        with workspace(job.cache) as folder:
            try:
                lock = _just_resolved(pins, job.resolver(folder))
                environment = Environment(job.interpreter, job.sources, folder, job.limits)
                environment.install(lock, self._project.wheel if self._project else None)
            except InstallError as error:
                tried.error = _lasting(error)
                return
            tried.requires = _requirements_in(environment.location)
            while len(tried.passes) < times:
                passed, output = self._run_once(environment, folder, len(tried.passes))
                tried.passes.append(passed)
                tried.output = tried.output if passed else output[-KEPT_OUTPUT:]

    def _run_once(self, environment: Environment, folder: Path, number: int) -> tuple[bool, str]:
        if self._command and self._project:
            ran = self._project.run(self._command, environment, folder / f"project-{number}")
            return ran.code == 0 and not ran.timed_out, ran.output + (
                "\nTimeoutError: it ran past the time limit" if ran.timed_out else ""
            )
        job = self._job
        roots = read_distribution(
            job.wanted.name, job.wanted.version, "", site_packages(environment.location)
        ).main_roots
        result = LiveWitness(job.conditions, environment.location, folder).probe(
            Probe(name="import", code=f"import {', '.join(roots) or 'sys'}")
        )
        return result.outcome == "value", f"{result.text}: {result.detail}"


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
