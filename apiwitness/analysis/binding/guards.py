"""Decide which branches of adaptive code run on a release, and which errors it handles."""

import operator as operators
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property

from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

from ..flow.conditions import ANY_ERROR, OWN_VERSION, UNDONE
from ..flow.references import (
    Arguments,
    Condition,
    Guard,
    Imported,
    Junction,
    Member,
    Negation,
    Opaque,
    PlatformTest,
    Reference,
    VersionOf,
    VersionTest,
    Works,
    dotted,
)
from ..kinds import KINDS
from ..problems import NOT_CHECKED, Problem
from .arguments import bind
from .values import NOT_OURS, UNDESCRIBED, Evaluated, Evaluator, Miss, Value

OPERATORS = {
    "<": operators.lt,
    "<=": operators.le,
    ">": operators.gt,
    ">=": operators.ge,
    "==": operators.eq,
    "!=": operators.ne,
}
Truth = bool | None | str
UNRELATED = "unrelated"


class GuardedEvaluator(Evaluator):
    """An evaluator that also decides conditions."""

    neighbours: Sequence["GuardedEvaluator"] = ()
    """The other packages of the same environment, which decide the conditions about them."""
    dependencies: Mapping[str, str] = {}
    """The versions that the release was seen with."""

    def decides(self, condition: Reference) -> bool | None:
        """Whether a condition holds; None unless this release settles it."""
        truth = self._truth(condition)
        return truth if isinstance(truth, bool) else None

    def runs(self, guard: Guard) -> bool | None:
        """Whether code under a guard may run; None where that depends on what we cannot tell."""
        if not guard.conditions:
            return True
        truth = _all([self._truth(condition) for condition in guard.conditions])
        return True if isinstance(truth, str) else truth

    @cached_property
    def _truths(self) -> dict[Reference | None, Truth]:
        return {}

    def _truth(self, condition: Reference | None) -> Truth:
        if condition not in self._truths:
            self._truths[condition] = self._test(condition)
        return self._truths[condition]

    def _test(self, condition: Reference | None) -> Truth:
        match condition:
            case Works():
                results = [self._works(*tried) for tried in condition.tried]
                return _all([result for result in results if result != UNRELATED] or [UNRELATED])
            case Negation():
                return _not(self._truth(condition.base))
            case Junction(is_and=True):
                return _all([self._truth(part) for part in condition.conditions])
            case Junction():
                return _not(_all([_not(self._truth(part)) for part in condition.conditions]))
            case PlatformTest():
                return self.platform.startswith(condition.prefix)
            case VersionTest(VersionOf(base, kept), operator, bound):
                if dotted(base) in OWN_VERSION:
                    # The snapshot knows the minor version; any patch release of it is late enough.
                    truth = _compare(f"{self.api.package.python}.99", operator, bound, kept)
                    return UNRELATED if truth is None else truth
                if self._is_ours(base):
                    return _compare(self.api.package.version, operator, bound, kept)
                name = canonicalize_name((dotted(base) or "").partition(".")[0])
                if name in self.dependencies:
                    return _compare(self.dependencies[name], operator, bound, kept)
                truths = (other._truth(condition) for other in self.neighbours)
                return next((truth for truth in truths if truth != UNRELATED), UNRELATED)
            case Opaque(base) if isinstance(base, Condition):
                return UNRELATED if self._truth(base) == UNRELATED else None
            case Opaque() if self._is_ours(condition.base):
                return None
        return UNRELATED

    def _unbound(self, name: str, modules: list[str]) -> Evaluated:
        """Another package's star import may supply what ours lacks."""
        outcome = super()._unbound(name, modules)
        if not isinstance(outcome, Miss):
            return outcome
        for module in (module for module in modules if not self.owns(module)):
            path = Member(Imported(module), name)
            said = [other.evaluate(path) for other in self.neighbours if other.owns(module)]
            if not said:
                outcome = outcome._replace(grounds="name")
            elif not isinstance(said[0], Miss):
                return NOT_OURS
        return outcome

    def _is_ours(self, library: Reference) -> bool:
        is_named = canonicalize_name(dotted(library) or "") == self.api.package.name
        outcome = self.evaluate(library)
        return is_named or (outcome is not NOT_OURS and getattr(outcome, "grounds", "") != "name")

    def _works(self, reference: Reference, arguments: Arguments | None) -> Truth:
        outcome = self.evaluate(reference)
        if isinstance(outcome, Miss | Value) and outcome.grounds == "name":
            return UNRELATED
        if isinstance(outcome, Miss):
            is_unimportable = (
                outcome.found.blocker is not None and outcome.found.blocker.status == "unverified"
            )
            return False if outcome.found.presence == "absent" or is_unimportable else None
        if outcome is NOT_OURS:  # only a success counts: our sandbox may cause a failure
            works = Works(((reference, arguments),))
            return any(other.decides(works) for other in self.neighbours) or UNRELATED
        if not isinstance(outcome, Value):
            return True if outcome is UNDESCRIBED else None
        if self.unloaded(reference):
            return None
        callee = self.callee(outcome) if arguments else None
        faults = bind(callee, arguments, self) if callee and arguments else []
        return not any(fault.certain and KINDS[fault.kind].raises for fault in faults)


def _compare(actual: str, symbol: str, written: str | None, kept: int | None) -> bool | None:
    try:
        version, bound = Version(actual), Version(written or "")
    except InvalidVersion:
        return None
    if kept is not None and kept < 1:
        return None
    compared = Version(".".join(map(str, version.release[:kept]))) if kept else version
    return bool(OPERATORS[symbol](compared, bound))


def _not(truth: Truth) -> Truth:
    return not truth if isinstance(truth, bool) else truth


def _all(truths: list[Truth]) -> Truth:
    if False in truths:
        return False
    return None if None in truths else UNRELATED if UNRELATED in truths else True


def under_guard(problems: Iterable[Problem], guard: Guard, is_import: bool) -> Iterator[Problem]:
    """Drop the problems whose error is handled, and make risky those under a catch-all."""
    for problem in problems:
        if _catches(guard, problem, is_import):
            continue
        if guard.typing_only and problem.kind == NOT_CHECKED:
            continue
        if problem.severity == "breaking" and guard.typing_only:
            message = f"{problem.message}; only type checkers will mind"
            yield replace(problem, severity="risky", message=message)
        elif (
            problem.severity == "breaking"
            and ANY_ERROR in guard.caught
            and problem.kind not in ("dropped-keyword", "missing-await")
        ):
            yield replace(
                problem,
                severity="risky",
                message=f"{problem.message}; the error is caught",
                # Asking for `__version__` is only a probe.
                is_left_undone=UNDONE in guard.caught and not problem.path.endswith("__"),
            )
        else:
            yield problem


def _catches(guard: Guard, problem: Problem, is_import: bool) -> bool:
    kind = problem.kind
    if kind == NOT_CHECKED:
        kind = "missing-module" if is_import else "missing-name"
    if kind == "missing-name" and is_import:
        return bool(guard.caught & {"ImportError", ANY_ERROR})
    catchers = {*KINDS[kind].raises, *([ANY_ERROR] if kind == "missing-module" else [])}
    return bool(guard.caught & catchers)
