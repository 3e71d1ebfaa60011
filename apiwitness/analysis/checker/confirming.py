"""Ask two releases' snapshots about a use whose type the checker has named."""

import ast
import builtins
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from reconcile.symbols import FUNCTION_KINDS, Symbol

from ..binding.answers import Answer, answer
from ..binding.guards import GuardedEvaluator, under_guard
from ..binding.values import UNDESCRIBED, Value
from ..flow.codebase import Codebase, Question, Subclass
from ..flow.nodes import arguments_of, last_name
from ..flow.recording import Usage
from ..flow.references import Guard, Imported, Inferred, Inherited, InstanceOf, Member, Reference
from ..problems import NOT_CHECKED, Problem, protocol_problem
from .flagged import DisplayedType, FlaggedUse

CONSTRUCTORS = ("__init__", "__new__")


class Interpretation(NamedTuple):
    """A use's problems on one release, if the checker's name for the type means this reference."""

    reference: Reference
    is_followed: bool
    problems: list[Problem]


class Confirmer:
    """Turns the checker's type names into references, which are tried like any other use."""

    def __init__(self, codebase: Codebase) -> None:
        self._codebase = codebase
        self._subclasses: defaultdict[str, list[Subclass]] = defaultdict(list)
        for subclass in codebase.subclasses:
            self._subclasses[subclass.name].append(subclass)

    def confirmed(
        self,
        flagged: FlaggedUse,
        guard: Guard,
        before: GuardedEvaluator,
        after: GuardedEvaluator,
    ) -> list[Problem]:
        """The problems that `after` has with the use, and that `before` is seen to be free of."""
        if not self._may_have(flagged, before):
            return []
        interpretations = self.interpretations(flagged, guard, after)
        if not any(meaning.problems for meaning in interpretations):
            return []
        earlier = [one for one in self.interpretations(flagged, guard, before) if one.is_followed]
        # A class may have moved. Only a new error shows that the same one is meant.
        is_any_meant = flagged.is_new and all(meaning.problems for meaning in interpretations)
        for meaning in interpretations:
            for other in earlier:
                known = {(problem.kind, problem.parameter) for problem in other.problems}
                new = [p for p in meaning.problems if (p.kind, p.parameter) not in known]
                if new and (is_any_meant or other.reference == meaning.reference):
                    examined = after.api.examined
                    after.api.examine_owner(new[0].path)
                    if after.api.examined is not examined:
                        return self.confirmed(flagged, guard, before, after)
                    return [replace(problem, grounds="checker") for problem in new]
        return []

    def _may_have(self, flagged: FlaggedUse, release: GuardedEvaluator) -> bool:
        """False if no class that is meant has the attribute. Its absence is not proved, since that
        may widen a partial snapshot."""
        if flagged.topic != "attribute" or any(one.form == "module" for one in flagged.types):
            return True
        api, name = release.api, flagged.methods[0]
        is_described = name in api.examined.keys_by_name or api.package.inherits(name)
        is_named = is_described or api.left_out.mentions(name)
        references = self.references(flagged, release if is_named else release.without_widening())
        outcomes = map(release.without_widening().evaluate, references)
        return any(isinstance(outcome, Value) or outcome is UNDESCRIBED for outcome in outcomes)

    def interpretations(
        self, flagged: FlaggedUse, guard: Guard, release: GuardedEvaluator
    ) -> list[Interpretation]:
        """One for each thing in the release that the checker may mean."""
        if flagged.topic == "protocol":
            holders = (h for one in flagged.types for h in self._values(one, flagged, release))
            found = (self._supports(holder, flagged, guard, release) for holder in holders)
            return list(filter(None, found))
        arguments = arguments_of(flagged.call) if flagged.call else None
        interpretations = []
        for reference in self.references(flagged, release):
            question = Question(reference, guard, arguments, _usage(flagged))
            if said := answer(question, release, self._codebase):
                is_there = isinstance(release.evaluate(reference), Value)
                is_followed = said.is_followed or (is_there and flagged.topic == "attribute")
                interpretations.append(Interpretation(reference, is_followed, _problems(said)))
        return interpretations

    def references(self, flagged: FlaggedUse, release: GuardedEvaluator) -> list[Reference]:
        """What the attribute, or the function that is called, may be in the release."""
        if flagged.topic != "attribute":
            return list(self._callees(flagged, release))
        api, names = release.api, (one.name for one in flagged.types if one.form != "module")
        theirs = (n for n in names if self._may_be_theirs(n, flagged, release) and _is_sought(n))
        api.examine(module for name in theirs for module in api.left_out.defining(name))
        holders = (h for one in flagged.types for h in self._values(one, flagged, release))
        return [Member(holder, flagged.methods[0]) for holder in holders]

    def _callees(self, flagged: FlaggedUse, release: GuardedEvaluator) -> Iterator[Reference]:
        module, written = flagged.diagnostic.module, last_name(flagged.subject)
        named = flagged.types[0] if flagged.types else DisplayedType("class", written)
        owner, _, name = named.name.rpartition(".")
        if name in CONSTRUCTORS and written not in CONSTRUCTORS:
            is_known = (
                bool(self._symbols(written, release)) and written not in self._codebase.defined
            )
            named, owner = DisplayedType("class", written if is_known else owner), ""
        elif module is not None and not release.owns(module):
            return
        if named.form == "class":
            if self._may_be_theirs(named.name, flagged, release):
                classes = (s for s in self._symbols(named.name, release) if s.kind == "class")
                yield from (Inferred(_reference(cls, release)) for cls in classes)
        elif owner:
            holder = DisplayedType("instance" if named.form == "method" else "class", owner)
            yield from (Member(value, name) for value in self._values(holder, flagged, release))
        elif self._may_be_theirs(name, flagged, release):
            found = self._symbols(f"{module}.{name}" if module else name, release)
            functions = [symbol for symbol in found if _is_function(symbol, release)]
            there = [s for s in functions if module in (s.defined_in, s.parent)]
            yield from (Inferred(_reference(function, release)) for function in there or functions)

    def _values(
        self, displayed: DisplayedType, flagged: FlaggedUse, release: GuardedEvaluator
    ) -> Iterator[Reference]:
        name, on_class = displayed.name, displayed.form == "class"
        if displayed.form == "module":
            yield Inferred(Imported(name))
            return
        if displayed.form not in ("class", "instance"):
            return
        if name.startswith("Self@"):
            name = next((n.name for n in flagged.above if isinstance(n, ast.ClassDef)), "")
        for subclass in self._subclasses.get(name, ()):
            if subclass.defined is not None and subclass.defined.isdisjoint(flagged.methods):
                yield Inherited(subclass.base, False, on_class)
        if self._may_be_theirs(name, flagged, release):
            for cls in (
                symbol for symbol in self._symbols(name, release) if symbol.kind == "class"
            ):
                reference = _reference(cls, release)
                yield Inferred(reference) if on_class else InstanceOf(reference)

    def _symbols(self, name: str, release: GuardedEvaluator) -> list[Symbol]:
        """The release's definitions of that name. One that the checker qualifies must be its."""
        above, _, last = name.rpartition(".")
        if above and not release.owns(above):
            return []
        for api in (release.api.examined, release.api)[: 2 if above or _is_sought(name) else 1]:
            found = [s for s in api.defined_as(last) if api.is_in_sight(s, self._codebase.imports)]
            if there := [symbol for symbol in found if above in (symbol.defined_in, symbol.parent)]:
                break
        return [symbol for symbol in there or found if symbol.exists]

    def _may_be_theirs(self, name: str, flagged: FlaggedUse, release: GuardedEvaluator) -> bool:
        """False if the user defines that name too, and the error was there before the upgrade."""
        is_shown = flagged.is_new or release.owns(flagged.diagnostic.module or "")
        return is_shown or name not in self._codebase.defined

    def _supports(
        self, holder: Reference, flagged: FlaggedUse, guard: Guard, release: GuardedEvaluator
    ) -> Interpretation | None:
        value, uncaught = release.evaluate(holder), guard._replace(caught=frozenset())
        questions = (Question(Member(holder, method), uncaught) for method in flagged.methods)
        answers = [said for q in questions if (said := answer(q, release, self._codebase))]
        if not answers or not isinstance(value, Value) or value.form != "instance":
            return None
        if not all(map(_problems, answers)):
            return Interpretation(holder, any(said.is_followed for said in answers), [])
        is_sure = all(_problems(said)[0].severity == "breaking" for said in answers)
        kind = "not-callable" if flagged.statement == "(…)" else "wrong-protocol"
        problem = protocol_problem(
            value.path, flagged.statement, kind, "breaking" if is_sure else "risky"
        )
        return Interpretation(holder, False, list(under_guard([problem], guard, is_import=False)))


def _is_sought(name: str) -> bool:
    """A partial snapshot is not widened in search of another `list` or `None`."""
    return name.isidentifier() and not hasattr(builtins, name)


def _problems(said: Answer) -> list[Problem]:
    found: Sequence[Problem] = (*said.problems, *said.doubts)
    return [problem for problem in found if problem.kind not in ("deprecated", NOT_CHECKED)]


def _usage(flagged: FlaggedUse) -> Usage:
    if flagged.topic != "await":
        return "passed"
    return "discarded" if flagged.diagnostic.rule == "unused-coroutine" else "awaited"


def _is_function(symbol: Symbol, release: GuardedEvaluator) -> bool:
    return symbol.kind in FUNCTION_KINDS and release.api.symbols[symbol.parent].kind == "module"


def _reference(symbol: Symbol, release: GuardedEvaluator) -> Reference:
    parent = release.api.symbols.get(symbol.parent)
    if symbol.kind == "module" or parent is None:
        return Imported(symbol.path)
    return Member(_reference(parent, release), symbol.name)
