"""Find the releases that cannot be installed together with the project's other requirements."""

import contextlib
from collections.abc import Sequence
from functools import cached_property

from reconcile.symbols import Frozen

from ...analysis.hints import Remark
from ...analysis.problems import Place, Problem
from ...environments.installer import lock_nearest
from ...environments.uv import InstallError
from ...manifests.config.models import fixed_time
from ...manifests.models import DeclaredRequirement
from ...manifests.project import declared_requirements, dependencies, lock_like_pins
from ...snapshots.matrix.jobs import Job
from ...snapshots.route import Snapshots
from ...snapshots.sources import source_of
from ...snapshots.store.derived import remembered
from ...support.cache import workspace
from ...support.files import read_text, shown_path
from ...support.parallel import in_parallel
from ...support.words import code, listing, shorten
from ..sides import Side
from .comparing import ReleaseSide

CONFLICT = "requirement-conflict"


class _Resolves(Frozen):
    """Only a success is remembered, since a new release can end a conflict."""


class Conflicts:
    """Tries one package's releases beside what else the project ships with."""

    def __init__(self, name: str, snapshots: Snapshots) -> None:
        self._name = name
        self._snapshots = snapshots
        self.found: dict[Side, tuple[Problem, Place] | None] = {}

    def find(self, sides: Sequence[ReleaseSide]) -> None:
        """Resolve each of these that has not been."""
        fresh = [side for side in sides if side.outcome.record and side not in self.found]
        if fresh and self._others:
            workers, progress = 2 * self._snapshots.settings.jobs, self._snapshots.progress
            found = in_parallel(self._try, fresh, workers, progress, "Resolving", lambda s: s.label)
            self.found.update(zip(fresh, found, strict=True))

    @cached_property
    def _others(self) -> dict[str, DeclaredRequirement]:
        settings = self._snapshots.settings
        if settings.site or not source_of(self._name).is_indexed:
            return {}
        followed = declared_requirements(settings.manifest, ["shipped"])
        pins = lock_like_pins(settings.manifest)
        return {
            name: declared
            for name, declared in dependencies(settings.manifest, ["shipped"]).items()
            if name in followed and name != self._name and name not in pins
        }

    def _try(self, side: ReleaseSide) -> tuple[Problem, Place] | None:
        job = self._snapshots.job(side.outcome.wanted)
        if not isinstance(job, Job):
            return None
        manifest, python = self._snapshots.settings.manifest, job.interpreter.version
        here = declared_requirements(manifest, ["shipped"], python)
        others = {name: str(here[name]) for name in self._others if name in here}
        error = self._failure(job, [job.wanted.requirement, *others.values()])
        if error is None or error.transient or self._failure(job, list(others.values())):
            return None  # or the release is not to blame
        said = str(error).lower().replace("_", "-")
        named = [self._others[name] for name in others if name in said]
        lines = listing((code(others[declared.name]) for declared in named), 4)
        what = lines or "your other requirements"
        message = f"{code(self._name)} cannot be installed together with {what}"
        hints = (Remark(shorten(str(error), 300)),)
        brief = f"cannot be installed with {what}"
        problem = Problem(CONFLICT, "breaking", self._name, message, brief, hints=hints)
        return problem, self._place(next(iter(named or self._others.values())))

    def _failure(self, job: Job, requirements: list[str]) -> InstallError | None:
        """uv's cache alone is enough to show that they resolve."""
        cutoff = fixed_time(job.wanted.as_of)
        provided = (*job.sources.provided, *self._snapshots.settings.manifest.names - {self._name})

        def resolve(offline: bool) -> _Resolves:
            sources = job.sources.model_copy(update={"offline": offline, "provided": provided})
            with workspace(job.cache) as folder:
                resolver = job.model_copy(update={"sources": sources}).resolver(folder)
                lock_nearest(resolver, requirements, {}, cutoff)
            return _Resolves()

        def either_way() -> _Resolves:
            with contextlib.suppress(InstallError):
                return resolve(offline=True)
            if job.sources.offline and job.sources.searched:
                raise InstallError("The index was not asked.", transient=True)
            return resolve(offline=job.sources.offline)

        question = tuple(requirements), job.interpreter.minor, job.wanted.origin, job.wanted.as_of
        try:
            remembered(_Resolves, question, either_way, job.cache)
        except InstallError as error:
            return error
        return None

    def _place(self, declared: DeclaredRequirement) -> Place:
        file, name = declared.file, declared.requirement.name.lower()
        lines = enumerate(read_text(file, errors="replace").splitlines(), 1)
        line, text = next(((n, t) for n, t in lines if name in t.lower()), (None, ""))
        shown = shown_path(file, self._snapshots.settings.shown_from)
        return Place(shown, line, shorten(text.strip(), 200) or None)
