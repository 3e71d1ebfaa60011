"""Install, beside a release, those of the project's packages without which it does not import."""

import contextlib
from collections.abc import Collection, Sequence, Set

from packaging.requirements import Requirement

from reconcile.versions import spell_requirement

from ...environments.specs.current import current_environment
from ...environments.specs.models import EnvironmentSpec
from ...environments.specs.reading import interpreter_for
from ...execution.modules import Needs
from ...manifests.models import ROLES, Role
from ...manifests.project import declared_requirements, dependencies
from ...manifests.pythons import nearest_python
from ...snapshots.matrix.jobs import Outcome
from ...snapshots.route import Snapshots
from ...snapshots.sources import source_of
from ...snapshots.store.key import SnapshotKey
from ...support.errors import ApiwitnessError
from ...support.progress import Progress
from ...support.words import listing
from ..missing import MOST_ROUNDS, missing_modules
from ..moves.resolved import ResolvedEnvironment

MOST_NAMED = 5


class UndeclaredDependencies:
    """Gets snapshots as they would be among a project's declared dependencies.

    A release is first installed alone, so that its snapshot serves every project.
    """

    def __init__(self, route: Snapshots, used: Collection[str]) -> None:
        """`used` are the dotted paths that the project's code names."""
        self.route = route
        self._settings = route.settings
        self._used = used
        self._environments: dict[tuple[Role, ...], ResolvedEnvironment] = {}

    def get(self, wanted: Sequence[SnapshotKey], strict_extras: bool = False) -> list[Outcome]:
        """The outcome of each, with a note where something was installed beside it."""
        return self.completed(self.route.get(wanted, strict_extras))

    def completed(self, first: Sequence[Outcome]) -> list[Outcome]:
        """The outcomes, of which those that missed a package of the project's are taken again."""
        outcomes, wanted = list(first), [outcome.wanted for outcome in first]
        waiting = [] if self._settings.site else list(range(len(wanted)))
        for _ in range(MOST_ROUNDS):
            again = {at: more for at in waiting if (more := self._with_lacking(outcomes[at]))}
            if not again:
                break
            retaken = dict(zip(again, self.route.get(list(again.values())), strict=True))
            waiting = [at for at, outcome in retaken.items() if outcome.record]
            for at in waiting:
                added = listing(again[at].additions[len(wanted[at].additions) :], MOST_NAMED)
                note = (
                    f"It imports {added} without requiring that, so it was installed beside it."
                    if missing_modules(first[at], self._used)
                    else f"It does not import with its newest dependencies, so it got your {added}."
                )
                outcomes[at] = retaken[at].model_copy(update={"notes": (note,)})
        return outcomes

    def may_have(self, names: Set[str]) -> bool:
        """Whether the project has one of these packages, or that cannot be told."""
        with contextlib.suppress(ApiwitnessError):
            if not names:
                return False
            current = current_environment(self._settings)
            if any(map(current.release_of, names)):
                return True
            is_declared = bool(declared_requirements(self._settings.manifest))
            return is_declared and not names.isdisjoint(self._environment(ROLES).pins)
        return True

    def requirements_for(self, needs: Needs) -> dict[str, str]:
        """The project's packages that supply these, each with the range that it declares."""
        declared = declared_requirements(self._settings.manifest)
        names = needs.names & declared.keys()
        with contextlib.suppress(ApiwitnessError):
            if declared and (modules := needs.paths | needs.optional):
                environment = self._environment(ROLES)
                found = environment.packages_of(modules, needs.optional).values()
                names |= environment.pins.keys() & found
        names -= self._settings.manifest.names
        return {n: spell_requirement(declared[n]) if n in declared else n for n in sorted(names)}

    def _with_lacking(self, outcome: Outcome) -> SnapshotKey | None:
        """The same release with the packages that it missed, if the project has any of them.

        One that does not import also gets the project's own bounds on its dependencies.
        """
        wanted, fails = outcome.wanted, bool(outcome.record and outcome.record.error)
        is_indexed = source_of(wanted.name).is_indexed
        if not (is_indexed and ((modules := missing_modules(outcome, self._used)) or fails)):
            return None
        # What ships cannot count on what is only installed for the tests.
        own = dependencies(self._settings.manifest).get(wanted.name)
        roles = ROLES[: ROLES.index(own.role) + 1] if own else ROLES
        declared = declared_requirements(self._settings.manifest, roles)
        there = {wanted.name, *(pin.name for pin in outcome.load().record.provenance.dependencies)}
        with contextlib.suppress(ApiwitnessError):  # the release's own failure stands
            bounded = (declared.keys() & there) - {wanted.name} if fails else ()
            names = {n for n in bounded if _rules_out(declared[n], outcome.resolved.get(n))}
            if modules:
                environment = self._environment(roles)
                names |= (environment.pins.keys() - there) & {
                    *environment.packages_of(modules).values()
                }
            lines = {spell_requirement(declared[n]) if n in declared else n for n in names}
            if more := sorted(lines - set(wanted.additions)):
                return wanted.model_copy(update={"additions": (*wanted.additions, *more)})
        return None

    def _environment(self, roles: tuple[Role, ...]) -> ResolvedEnvironment:
        if roles not in self._environments:
            settings, found = self._settings, self._settings.manifest
            needed = EnvironmentSpec(
                "the project's requirements",
                python=nearest_python(found.requires_python),
                open_requirements=list(map(str, declared_requirements(found, roles).values())),
            )
            interpreter = interpreter_for(needed, settings)
            self._environments[roles] = ResolvedEnvironment(
                needed, interpreter, settings, Progress()
            )
            self._environments[roles].complete()
        return self._environments[roles]


def _rules_out(requirement: Requirement, version: str | None) -> bool:
    """Without the version that was resolved, any bound may."""
    bounds = requirement.specifier
    return not bounds.contains(version, prereleases=True) if version else bool(bounds)
