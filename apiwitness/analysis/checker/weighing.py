"""Decide which of the checker's errors are problems, and which package causes each."""

import ast
import functools
import math
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

from reconcile.api import Api, Presence
from reconcile.snapshot import Snapshot

from ...support.standard import PYTHON
from ..binding.arguments import signature_of
from ..binding.guards import GuardedEvaluator
from ..binding.open_names import is_no_data, worth_asking
from ..binding.values import OpenName, Value
from ..flow.codebase import Codebase
from ..flow.nodes import last_name
from ..flow.recording import Use
from ..flow.references import Derived, Guard, Member, Reference, bare
from ..problems import Problem
from ..standard import evaluator_of
from .changed_types import changed_length, changed_value, lost_member, refused_argument
from .confirming import Confirmer
from .running import Diagnostic
from .suspects import QUOTED, RULES, Suspect, alternatives, others_in_union

ASKED_OF_SNAPSHOTS = ("attribute", "call", "protocol")
RAISED = {"attribute": {"AttributeError"}, "length": {"ValueError", "IndexError"}}
LookUp = Callable[[str, Sequence[OpenName]], Mapping[OpenName, Presence]]
"""Gives what a package's running release says of these names."""

PROBES = re.compile(r"(?i)^(?:hasattr|getattr|dir|signature|getfullargspec|parameters)$|version")
FALLEN_BACK_FROM = frozenset({"AttributeError", "TypeError", "Exception", "BaseException"})
LEAVING = (ast.Return, ast.Raise, ast.Continue, ast.Break)


class Weighed(NamedTuple):
    """A problem, and the package that it is put down to."""

    package: str | None
    problem: Problem
    is_confirmed: bool


class _Upgrade(NamedTuple):
    before: GuardedEvaluator
    after: GuardedEvaluator


class DiagnosticClassifier:
    """Weighs errors against the snapshots of the packages that two environments both have."""

    def __init__(
        self, codebase: Codebase, before: Sequence[Snapshot], after: Sequence[Snapshot]
    ) -> None:
        self._codebase = codebase
        self._confirmer = Confirmer(codebase)
        self._upgrades: Mapping[str, _Upgrade] = dict(_upgrades(before, after))
        self._differs: dict[str, bool] = {}
        self._served: dict[str, bool] = {}

    def names_a_change(self, error: Diagnostic) -> bool:
        """Whether something of a name that is in the message differs between the releases."""
        return RULES.get(error.rule) in ("attribute", "call") and any(
            map(self._has_changed, _names_in(error))
        )

    def may_be_served(self, name: str) -> bool:
        """Whether a class has lost a member of that name, for which a `__getattr__` may answer."""
        if name not in self._served:
            self._served[name] = any(
                _is_served(name, upgrade.before.api, upgrade.after.api)
                for package, upgrade in self._upgrades.items()
                if package != PYTHON
            )
        return self._served[name]

    def settle(self, uses: Sequence[tuple[Suspect, Guard]], look_up: LookUp) -> None:
        """Ask the later releases for the names that these uses meet, and their snapshots doubt."""
        for package, (before, after) in self._upgrades.items():
            for suspect, guard in uses:
                self._confirmer.readings(suspect, guard, after)
            after.looked_up = look_up(package, worth_asking(after.open_names, before.api))

    def names_a_symbol(self, error: Diagnostic) -> bool:
        """Whether the message may be about something that a later release has."""
        return RULES.get(error.rule) in ASKED_OF_SNAPSHOTS and any(
            name in upgrade.after.api.keys_by_name
            for name in _names_in(error)
            for upgrade in self._upgrades.values()
        )

    def is_borne_out(self, suspect: Suspect, guard: Guard) -> bool:
        """Whether a later release's snapshot agrees that the use breaks."""
        return any(
            problem.severity == "breaking"
            for upgrade in self._upgrades.values()
            for reading in self._confirmer.readings(suspect, guard, upgrade.after)
            for problem in reading.problems
        )

    def confirmed(self, suspect: Suspect, guard: Guard) -> Iterator[Weighed]:
        """The problems that a package's later snapshot shows, and its earlier one does not."""
        if suspect.topic not in ASKED_OF_SNAPSHOTS and not (
            suspect.topic == "await" and suspect.types
        ):
            return
        for package, upgrade in self._upgrades.items():
            for problem in self._confirmer.confirmed(suspect, guard, *upgrade):
                if others_in_union(suspect):
                    problem = replace(problem, severity="risky")
                if problem.severity == "breaking" or suspect.is_new:
                    yield Weighed(package, problem, True)

    def is_open(self, suspect: Suspect, guard: Guard) -> bool:
        """Whether an error that was not confirmed may still be worth reading."""
        is_caught = not guard.caught.isdisjoint(RAISED.get(suspect.topic, {"TypeError"}))
        return (
            suspect.is_new
            and suspect.topic != "call"
            and not (is_caught or guard.typing_only or others_in_union(suspect))
            and all(side.runs(guard) for upgrade in self._upgrades.values() for side in upgrade)
        )

    def unconfirmed(
        self, suspect: Suspect, guard: Guard, earlier: str, uses: Sequence[Use]
    ) -> Iterator[Weighed]:
        """`earlier` is the subject's type where the code works; `uses` are those on its line."""
        if suspect.topic == "await":  # its message does not say what is called
            yield from self.confirmed(replace(suspect, types=(*alternatives(earlier),)), guard)
        elif suspect.topic == "argument":
            for name, upgrade in self._upgrades.items():
                if name != PYTHON and (refused := self._refused(suspect, upgrade)):
                    yield Weighed(name, refused, False)
        elif suspect.topic == "length":
            package, path = self._origin(suspect, uses)
            yield Weighed(package, changed_length(suspect, path), False)
        elif not (self._is_there(suspect, guard) or self._is_callable(suspect, uses)):
            package, path = self._origin(suspect, uses)
            api = self._upgrades[package].before.api if package else None
            working = f"{package} {api.package.version}" if api else "the working environment"
            problem = changed_value(suspect, earlier, path, working)
            if not problem and suspect.topic == "attribute" and not self._is_described(suspect):
                problem = lost_member(suspect, earlier, path)
            if problem:
                yield Weighed(package, problem, False)

    def _has_changed(self, name: str) -> bool:
        if name not in self._differs:
            self._differs[name] = any(
                _shapes(name, upgrade.before.api) != _shapes(name, upgrade.after.api)
                for upgrade in self._upgrades.values()
            )
        return self._differs[name]

    def _refused(self, suspect: Suspect, upgrade: _Upgrade) -> Problem | None:
        if not self._confirmer.references(suspect, upgrade.after):
            return None
        for reference in self._confirmer.references(suspect, upgrade.before):
            if isinstance(callee := upgrade.before.evaluate(reference), Value):
                path = callee.path.removesuffix(".__init__")
                return refused_argument(suspect, signature_of(callee), path)
        return None

    def _is_there(self, suspect: Suspect, guard: Guard) -> bool:
        """Whether the running release may have what the checker misses, or the project gives it."""
        supplied = {patch.name for patch in guard.patches}, self._codebase.probed
        return any(name in names for name in suspect.methods for names in supplied) or any(
            not any(problem.severity == "breaking" for problem in reading.problems)
            for upgrade in (self._upgrades.values() if suspect.methods else ())
            for reading in self._confirmer.readings(suspect, guard, upgrade.after)
        )

    def _is_callable(self, suspect: Suspect, uses: Sequence[Use]) -> bool:
        """Whether a snapshot shows what is called. The checker takes a name that a module's
        `__getattr__` serves for anything that it may return."""
        written = last_name(suspect.subject) if suspect.statement == "(…)" else None
        references = (bare(use.reference) for use in uses)
        called = (each for each in references if type(each) is Member and each.name == written)
        values = (one.after.evaluate(each) for each in called for one in self._upgrades.values())
        return any(isinstance(v, Value) and v.symbol.parameters is not None for v in values)

    def _is_described(self, suspect: Suspect) -> bool:
        upgrades = self._upgrades.values()
        return any(self._confirmer.references(suspect, upgrade.after) for upgrade in upgrades)

    def _origin(self, suspect: Suspect, uses: Sequence[Use]) -> tuple[str | None, str]:
        """The package, and the name in it, that the value was last seen to come from."""
        value = suspect.subject
        start = (value.value if isinstance(value, ast.Await) else value).col_offset
        # Each step of a chain starts where the chain does.
        steps = (use for use in uses if use.extent and use.extent[1] == start)
        for use in sorted(steps, key=lambda use: -use.reference.depth):
            for package, upgrade in self._upgrades.items():
                if path := _last_seen(use.reference, upgrade.after):
                    return package, path
        packages = [pair for pair in self._upgrades.items() if pair[0] != PYTHON]
        if len(packages) != 1:
            return None, ""
        ((package, upgrade),) = packages
        return package, next(iter(upgrade.after.api.package.roots), package)


def _upgrades(
    before: Sequence[Snapshot], after: Sequence[Snapshot]
) -> Iterator[tuple[str, _Upgrade]]:
    earlier = {snapshot.record.name: snapshot for snapshot in before}
    for new in after:
        if old := earlier.get(new.record.name):
            sides = evaluator_of(old, new.record.roots), evaluator_of(new, old.record.roots)
            yield new.record.name, _Upgrade(*sides)


def _is_served(name: str, before: Api, after: Api) -> bool:
    members = (before.symbols[key] for key in before.keys_by_name.get(name, ()))
    owners = (before.symbols[member.parent] for member in members if is_no_data(member, before))
    classes = (after.resolve(owner.path).symbol for owner in owners if owner.kind == "class")
    return any(cls and after.attribute(cls, name, "instance").doubt == "served" for cls in classes)


def _names_in(error: Diagnostic) -> list[str]:
    return re.findall(r"\w+", " ".join(QUOTED.findall(error.message)))


def _shapes(name: str, api: Api) -> list[object]:
    symbols = (api.symbols[key] for key in api.keys_by_name.get(name, ()))
    return [(s.key, s.exists, s.raises, s.ancestors, s.members, s.parameters) for s in symbols]


def _last_seen(reference: Reference, release: GuardedEvaluator) -> str | None:
    while not isinstance(value := release.evaluate(reference), Value):
        if not isinstance(reference, Derived):
            return None
        reference = reference.base
    return value.path


def may_be_adapting(suspect: Suspect, guard: Guard) -> bool:
    """Whether the use may run only on other releases, for all that its statement's guard says."""
    for inner, outer in pairwise((suspect.node, *suspect.above)):
        if isinstance(outer, ast.IfExp) and inner is not outer.test:
            if _probes(outer.test, flags=True):
                return True
        elif isinstance(outer, ast.BoolOp):
            earlier = outer.values[: outer.values.index(inner)]  # type: ignore[arg-type]
            if any(_probes(test, flags=True) for test in earlier):
                return True
        elif not guard.conditions and (_is_fallback(outer) or _is_after_probe(inner, outer)):
            return True
    return False


def _is_after_probe(inner: ast.AST, outer: ast.AST) -> bool:
    """Whether a probing test in `outer` decides if `inner` is reached."""
    if isinstance(outer, ast.If) and inner is not outer.test and _probes(outer.test):
        return True
    return isinstance(inner, ast.stmt) and _first_way_out(outer) < inner.lineno


@functools.lru_cache(maxsize=64)
def _first_way_out(block: ast.AST) -> float:
    """The line of the first `if` that probes, and then leaves the block."""
    tests = (node for node in ast.iter_child_nodes(block) if isinstance(node, ast.If))
    ways = (n.lineno for n in tests if isinstance(n.body[-1], LEAVING) and _probes(n.test))
    return next(ways, math.inf)


def _is_fallback(node: ast.AST) -> bool:
    if not isinstance(node, ast.ExceptHandler):
        return False
    return node.type is None or not FALLEN_BACK_FROM.isdisjoint(_names(node.type))


def _probes(test: ast.expr, flags: bool = False) -> bool:
    """With `flags`, a constant such as `HAS_POOLS` counts too."""
    return any(PROBES.search(name) or (flags and name.isupper()) for name in _names(test))


def _names(node: ast.AST) -> Iterator[str]:
    for part in ast.walk(node):
        if isinstance(part, ast.Name | ast.Attribute):
            yield part.id if isinstance(part, ast.Name) else part.attr
