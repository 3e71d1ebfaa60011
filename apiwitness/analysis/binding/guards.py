"""Decide which branches of adaptive code run on a release."""

import operator

from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

from ..flow.references import Arguments, Reference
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
    def holds(self, condition: Reference) -> bool | None:
        """None where it cannot be told. A condition about something else may well hold."""
        truth = self._truth(condition)
        return True if isinstance(truth, str) else truth

    def _truth(self, condition: Reference | None) -> Truth:
        if condition is None:
            return UNRELATED
        if condition.op == "works":
            results = [self._works(*tried) for tried in condition.arg]
            return _all([result for result in results if result != UNRELATED] or [UNRELATED])
        if condition.op == "not":
            return _not(self._truth(condition.base))
        if condition.op == "and":
            return _all([self._truth(part) for part in condition.arg])
        if condition.op == "or":
            return _not(_all([_not(self._truth(part)) for part in condition.arg]))
        assert condition.base is not None
        name = condition.base.dotted()
        is_named = name is not None and canonicalize_name(name) == self.api.package.name
        if not is_named and self.evaluate(condition.base) is NOT_OURS:
            return UNRELATED
        return self._compare(*condition.arg) if condition.op == "compare" else None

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
