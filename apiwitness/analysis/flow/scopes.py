"""What each variable holds at each point of a function or module."""

from collections.abc import Sequence

from .facts import Use
from .references import NONE, Constant, Either, Negation, Reference, UserClass, bounded, one_of

Changes = dict[str, Reference | None]
UNSET = Constant("unset")


def merged(first: Reference | None, second: Reference | None) -> Reference | None:
    """What a variable holds when it may be either. A literal `None` counts as not yet set."""
    if first is UNSET or first is NONE:
        return first if second is UNSET else second
    return (
        first if second is UNSET or second is NONE or first == second else one_of((first, second))
    )


class Variables:
    """The variables of one function or module."""

    def __init__(self, parent: "Variables | None" = None, cls: UserClass | None = None) -> None:
        self.parent = parent
        self.cls = cls
        """The class whose method this is."""
        self.current: Changes = {}
        self.lasting: Changes = {}
        """What each name holds whenever a nested function may run."""
        self.results: list[Reference | None] = []
        self.pending: dict[str, Use] = {}
        """Calls whose result is in a variable, until it is clear what becomes of it."""
        self.looped: set[str] = set()
        """The loop variables. A test of one sorts a loop's items, and is no test of a release."""
        self._undo: list[Changes] = []

    def get(self, name: str) -> Reference | None:
        """UNSET for a name that nothing binds."""
        value = self.current.get(name, UNSET)
        scope = self.parent
        while value is UNSET and scope is not None:
            value = scope.lasting.get(name, UNSET)
            if name in scope.pending:
                scope.pending[name].usage = "passed"
            scope = scope.parent
        return value

    def bind(self, name: str, value: Reference | None) -> None:
        """Assign to a variable."""
        self.narrow(name, value)
        before = self.lasting.get(name, UNSET)
        self.lasting[name] = value if before is UNSET or before is value else merged(before, value)
        earlier = self.pending.pop(name, None)
        if earlier and self._undo and earlier.usage == "discarded":
            earlier.usage = "passed"  # on another path it may live on, and be awaited later

    def narrow(self, name: str, value: Reference | None) -> None:
        """Say what a variable holds from here on, unseen by nested functions."""
        if self._undo:
            self._undo[-1].setdefault(name, self.current.get(name, UNSET))
        self.current[name] = value

    def begin_branch(self) -> None:
        """Start code that may not run."""
        self._undo.append({})

    def end_branch(self) -> Changes:
        """Take back what the branch assigned, and return it."""
        undo = self._undo.pop()
        changes = {name: self.current[name] for name in undo}
        self.current.update(undo)
        return changes

    def join(self, branches: Sequence[Changes], condition: Reference | None = None) -> None:
        """Go on after branches, of which one ran. With a condition, it chose the first of two."""
        for name in {name for branch in branches for name in branch}:
            before = self.current.get(name, UNSET)
            values = [branch.get(name, before) for branch in branches]
            value = values[0]
            if condition is not None and len(values) == 2 and values[0] != values[1]:
                value = _chosen(condition, *values)
                self.lasting[name] = value
            else:
                for other in values[1:]:
                    value = merged(value, other)
            self.narrow(name, value)


def _chosen(
    condition: Reference, first: Reference | None, second: Reference | None
) -> Reference | None:
    if type(first) is Constant and type(second) is Constant and isinstance(first.value, bool):
        return condition if first.value else Negation(condition)  # as in `HAS_FEATURE = True`
    first, second = (NONE if value is UNSET else value for value in (first, second))
    return bounded(Either(condition, first, second))
