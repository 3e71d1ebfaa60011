"""Decide which branches of adaptive code run on a release."""

import operator

from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

from ..flow.references import (
    Arguments,
    Junction,
    Negation,
    Opaque,
    Reference,
    VersionTest,
    Works,
    dotted,
)
from .arguments import bind
from .values import NOT_OURS, UNDESCRIBED, Evaluator, Miss, Value

OPERATORS = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
}
Truth = bool | None | str
UNRELATED = "unrelated"


class GuardedEvaluator(Evaluator):
    """An evaluator that also decides conditions."""

    def holds(self, condition: Reference) -> bool | None:
        """None where it cannot be told. A condition about something else may well hold."""
        truth = self._truth(condition)
        return True if isinstance(truth, str) else truth

    def _truth(self, condition: Reference | None) -> Truth:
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
            case VersionTest() if self._is_ours(condition.base):
                return self._compare(condition.operator, condition.bound, condition.kept)
            case Opaque() if self._is_ours(condition.base):
                return None
        return UNRELATED

    def _is_ours(self, library: Reference) -> bool:
        is_named = canonicalize_name(dotted(library) or "") == self.api.package.name
        return is_named or self.evaluate(library) is not NOT_OURS

    def _works(self, reference: Reference, arguments: Arguments | None) -> Truth:
        outcome = self.evaluate(reference)
        if isinstance(outcome, Miss):
            is_unimportable = (
                outcome.found.blocker is not None and outcome.found.blocker.status == "unverified"
            )
            return False if outcome.found.presence == "absent" or is_unimportable else None
        if not isinstance(outcome, Value):
            return UNRELATED if outcome is NOT_OURS else True if outcome is UNDESCRIBED else None
        callee = self.callee(outcome) if arguments else None
        faults = bind(callee, arguments, self.api) if callee and arguments else []
        return not any(fault.certain and fault.kind != "dropped-keyword" for fault in faults)

    def _compare(self, symbol: str, written: str, kept: int | None) -> bool | None:
        version = Version(self.api.package.version)
        try:
            bound = Version(written)
        except InvalidVersion:
            return None
        return bool(
            OPERATORS[symbol](
                Version(".".join(map(str, version.release[:kept]))) if kept else version, bound
            )
        )


def _not(truth: Truth) -> Truth:
    return not truth if isinstance(truth, bool) else truth


def _all(truths: list[Truth]) -> Truth:
    if False in truths:
        return False
    return None if None in truths else UNRELATED if UNRELATED in truths else True
