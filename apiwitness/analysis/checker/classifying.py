"""Decide which of the checker's errors are problems, and which package causes each."""

import abc
import ast
import builtins
import functools
import math
import re
import typing
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

from reconcile.api import Api, Presence
from reconcile.snapshot import Snapshot
from reconcile.symbols import Symbol

from ...support.installed import PYTHON
from ..binding.arguments import signature_of
from ..binding.guards import GuardedEvaluator
from ..binding.open_names import is_never_data, worth_asking
from ..binding.standard import evaluator_of
from ..binding.values import OpenName, Value
from ..flow.codebase import Codebase
from ..flow.nodes import last_name
from ..flow.recording import Use
from ..flow.references import Derived, Guard, Member, Reference, bare
from ..problems import Problem
from .changed_types import changed_length, changed_value, lost_member, refused_argument
from .confirming import Confirmer
from .flagged import QUOTED, RULES, FlaggedUse, alternatives, others_in_union
from .running import Diagnostic

ASKED_OF_SNAPSHOTS = ("attribute", "call", "protocol")
RAISED = {"attribute": {"AttributeError"}, "length": {"ValueError", "IndexError"}}
LookUp = Callable[[str, Sequence[OpenName]], Mapping[OpenName, Presence]]
"""Gives what a package's running release says of these names."""

PROBES = re.compile(r"(?i)^(?:hasattr|getattr|dir|signature|getfullargspec|parameters)$|version")
FALLEN_BACK_FROM = frozenset({"AttributeError", "TypeError", "Exception", "BaseException"})
PLAIN_BASES = (builtins, abc, typing)
LEAVING = (ast.Return, ast.Raise, ast.Continue, ast.Break)


class Classified(NamedTuple):
    """A problem, and the package that causes it."""

    package: str | None
    problem: Problem
    is_confirmed: bool


class _Upgrade(NamedTuple):
    before: GuardedEvaluator
    after: GuardedEvaluator


class DiagnosticClassifier:
    """Checks errors against the snapshots of the packages that two environments both have."""

    def __init__(
        self, codebase: Codebase, before: Sequence[Snapshot], after: Sequence[Snapshot]
    ) -> None:
        self._codebase = codebase
        self._confirmer = Confirmer(codebase)
        self._upgrades: Mapping[str, _Upgrade] = dict(_upgrades(before, after))
        self._libraries = {name: one for name, one in self._upgrades.items() if name != PYTHON}
        self._differs: dict[str, bool] = {}
        self._served: dict[str, bool] = {}

    def names_a_change(self, error: Diagnostic) -> bool:
        """Whether something of a name that is in the message differs between the releases."""
        return RULES.get(error.rule) in ("attribute", "call") and any(
            map(self._has_changed, _names_in(error))
        )

    def may_be_served(self, name: str) -> bool:
        """False if `is_served` holds for no use of that name. It widens no partial snapshot."""
        if name not in self._served:
            self._served[name] = any(
                _may_be_served(name, upgrade.before.api, upgrade.after.api)
                for upgrade in self._libraries.values()
            )
        return self._served[name]

    def is_served(self, flagged: FlaggedUse) -> bool:
        """Whether its class has lost the member, for which a `__getattr__` may answer."""
        for before, after in self._libraries.values():
            for reference in self._confirmer.references(flagged, before):
                holder = before.evaluate(reference.base) if type(reference) is Member else None
                if isinstance(holder, Value) and holder.symbol.kind == "class":
                    member = before.api.members(holder.symbol).get(flagged.methods[0])
                    if member and _is_served(member, before.api, after.api):
                        return True
        return False

    def settle(self, uses: Sequence[tuple[FlaggedUse, Guard]], look_up: LookUp) -> None:
        """Look up, in each running later release, the names that its snapshot leaves open."""
        for package, (before, after) in self._upgrades.items():
            for flagged, guard in uses:
                self._confirmer.interpretations(flagged, guard, after)
            after.looked_up = look_up(package, worth_asking(after.open_names, before.api))

    def names_a_symbol(self, error: Diagnostic) -> bool:
        """Whether the message may be about something that a later release has."""
        return RULES.get(error.rule) in ASKED_OF_SNAPSHOTS and any(
            name in upgrade.after.api.keys_by_name
            for name in _names_in(error)
            for upgrade in self._upgrades.values()
        )

    def is_broken(self, flagged: FlaggedUse, guard: Guard) -> bool:
        """Whether a later release's snapshot agrees that the use breaks."""
        return any(
            problem.severity == "breaking"
            for upgrade in self._upgrades.values()
            for meaning in self._confirmer.interpretations(flagged, guard, upgrade.after)
            for problem in meaning.problems
        )

    def confirmed(self, flagged: FlaggedUse, guard: Guard) -> Iterator[Classified]:
        """The problems that a package's later snapshot shows, and its earlier one does not."""
        if flagged.topic not in ASKED_OF_SNAPSHOTS and not (
            flagged.topic == "await" and flagged.types
        ):
            return
        for package, upgrade in self._upgrades.items():
            for problem in self._confirmer.confirmed(flagged, guard, *upgrade):
                if others_in_union(flagged):
                    problem = replace(problem, severity="risky")
                if problem.severity == "breaking" or flagged.is_new:
                    yield Classified(package, problem, True)

    def is_open(self, flagged: FlaggedUse, guard: Guard) -> bool:
        """Whether an error that was not confirmed may still be worth meaning."""
        is_caught = not guard.caught.isdisjoint(RAISED.get(flagged.topic, {"TypeError"}))
        return (
            flagged.is_new
            and flagged.topic != "call"
            and not (is_caught or guard.typing_only or others_in_union(flagged))
            and all(side.runs(guard) for upgrade in self._upgrades.values() for side in upgrade)
        )

    def unconfirmed(
        self, flagged: FlaggedUse, guard: Guard, earlier: str, uses: Sequence[Use]
    ) -> Iterator[Classified]:
        """`earlier` is the subject's type where the code works; `uses` are those on its line."""
        if flagged.topic == "await":  # its message does not say what is called
            yield from self.confirmed(replace(flagged, types=(*alternatives(earlier),)), guard)
        elif flagged.topic == "argument":
            for name, upgrade in self._libraries.items():
                if refused := self._refused(flagged, upgrade):
                    yield Classified(name, refused, False)
        elif flagged.topic == "length":
            package, path = self._origin(flagged, uses)
            yield Classified(package, changed_length(flagged, path), False)
        elif not (self._is_there(flagged, guard) or self._is_callable(flagged, uses)):
            package, path = self._origin(flagged, uses)
            api = self._upgrades[package].before.api if package else None
            working = f"{package} {api.package.version}" if api else "the working environment"
            problem = changed_value(flagged, earlier, path, working)
            if not problem and flagged.topic == "attribute" and not self._is_described(flagged):
                problem = lost_member(flagged, earlier, path)
            if problem:
                yield Classified(package, problem, False)

    def _has_changed(self, name: str) -> bool:
        if name not in self._differs:
            self._differs[name] = any(
                _shapes(name, upgrade.before.api) != _shapes(name, upgrade.after.api)
                for upgrade in self._upgrades.values()
            )
        return self._differs[name]

    def _refused(self, flagged: FlaggedUse, upgrade: _Upgrade) -> Problem | None:
        if not self._confirmer.references(flagged, upgrade.after):
            return None
        for reference in self._confirmer.references(flagged, upgrade.before):
            if isinstance(callee := upgrade.before.evaluate(reference), Value):
                path = callee.path.removesuffix(".__init__")
                return refused_argument(flagged, signature_of(callee), path)
        return None

    def _is_there(self, flagged: FlaggedUse, guard: Guard) -> bool:
        """Whether the running release may have what the checker misses, or the project gives it."""
        supplied = {patch.name for patch in guard.patches}, self._codebase.probed
        return any(name in names for name in flagged.methods for names in supplied) or any(
            not any(problem.severity == "breaking" for problem in meaning.problems)
            for upgrade in (self._upgrades.values() if flagged.methods else ())
            for meaning in self._confirmer.interpretations(flagged, guard, upgrade.after)
        )

    def _is_callable(self, flagged: FlaggedUse, uses: Sequence[Use]) -> bool:
        """Whether a snapshot shows what is called. The checker takes a name that a module's
        `__getattr__` serves for anything that it may return."""
        written = last_name(flagged.subject) if flagged.statement == "(…)" else None
        references = (bare(use.reference) for use in uses)
        called = (each for each in references if type(each) is Member and each.name == written)
        values = (one.after.evaluate(each) for each in called for one in self._upgrades.values())
        return any(isinstance(v, Value) and v.symbol.parameters is not None for v in values)

    def _is_described(self, flagged: FlaggedUse) -> bool:
        upgrades = self._upgrades.values()
        return any(self._confirmer.references(flagged, upgrade.after) for upgrade in upgrades)

    def _origin(self, flagged: FlaggedUse, uses: Sequence[Use]) -> tuple[str | None, str]:
        """The package, and the name in it, that the value was last seen to come from."""
        value = flagged.subject
        start = (value.value if isinstance(value, ast.Await) else value).col_offset
        # Each step of a chain starts where the chain does.
        steps = (use for use in uses if use.extent and use.extent[1] == start)
        for use in sorted(steps, key=lambda use: -use.reference.depth):
            for package, upgrade in self._upgrades.items():
                if path := _last_seen(use.reference, upgrade.after):
                    return package, path
        if len(self._libraries) != 1:
            return None, ""
        ((package, upgrade),) = self._libraries.items()
        return package, next(iter(upgrade.after.api.package.roots), package)


def _upgrades(
    before: Sequence[Snapshot], after: Sequence[Snapshot]
) -> Iterator[tuple[str, _Upgrade]]:
    earlier = {snapshot.record.name: snapshot for snapshot in before}
    for new in after:
        if old := earlier.get(new.record.name):
            sides = evaluator_of(old, new.record.roots), evaluator_of(new, old.record.roots)
            yield new.record.name, _Upgrade(*sides)


def _is_served(member: Symbol, before: Api, after: Api) -> bool:
    if (
        not is_never_data(member, before)
        or (owner := before.symbols[member.parent]).kind != "class"
    ):
        return False
    cls = after.resolve(owner.path).symbol
    return cls is not None and after.attribute(cls, member.name, "instance").doubt == "served"


def _may_be_served(name: str, before: Api, after: Api) -> bool:
    """Of a class that either side has left out, the text shows whether it keeps the member."""
    had, has = (api.left_out.holders(name, is_function=True) for api in (before, after))
    old, new = before.examined, after.examined
    for member in (old.symbols[key] for key in old.keys_by_name.get(name, ())):
        if _is_served(member, old, new):
            return True
        if after.left_out.texts and is_never_data(member, old):
            owner = old.symbols[member.parent]
            is_left_out = owner.kind == "class" and new.resolve(owner.path).symbol is None
            had |= {(owner.defined_in or "", owner.name)} if is_left_out else set()
    for member in (new.symbols[key] for key in new.keys_by_name.get(name, ()) if had):
        has.add((member.defined_in or "", member.parent.rpartition(".")[2]))
    return any(_has_class(cls, after) and _may_serve(cls, after) for _, cls in had - has)


def _has_class(name: str, api: Api) -> bool:
    return api.left_out.has_class(name) or name in api.examined.keys_by_name


def _may_serve(name: str, api: Api) -> bool:
    """False if no class of that name has a `__getattr__`, nor any base that is seen."""
    examined, left_out = api.examined, api.left_out
    serving, lineage = {cls for _, cls in left_out.holders("__getattr__")}, [name]
    for one in lineage:
        classes = (symbol for symbol in examined.defined_as(one) if symbol.kind == "class")
        doubts = (examined.doubt_about(cls, "plain", "instance") for cls in classes)
        is_plain = any(hasattr(module, one) for module in PLAIN_BASES)
        if one in serving or "served" in doubts or not (is_plain or _has_class(one, api)):
            return True
        lineage += left_out.bases_of(one).difference(lineage)
    return False


def _names_in(error: Diagnostic) -> list[str]:
    return re.findall(r"\w+", " ".join(QUOTED.findall(error.message)))


def _shapes(name: str, api: Api) -> list[object]:
    api = api.examined  # which has all that the annotations lead the checker to
    symbols = (api.symbols[key] for key in api.keys_by_name.get(name, ()))
    return [(s.key, s.exists, s.raises, s.ancestors, s.members, s.parameters) for s in symbols]


def _last_seen(reference: Reference, release: GuardedEvaluator) -> str | None:
    while not isinstance(value := release.evaluate(reference), Value):
        if not isinstance(reference, Derived):
            return None
        reference = reference.base
    return value.path


def may_be_adapting(flagged: FlaggedUse, guard: Guard) -> bool:
    """Whether a test we cannot read, such as `if HAS_POOLS`, may guard the use."""
    for inner, outer in pairwise((flagged.node, *flagged.above)):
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
