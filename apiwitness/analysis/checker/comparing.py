"""Compare what the type checker says of the user's code in two environments."""

import ast
import contextlib
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, Self

from reconcile.api import Api
from reconcile.snapshot import Snapshot

from ...findings.problems import Place, Problem
from ...support.workspace import workspace
from ..binding.arguments import signature_of
from ..binding.fallbacks import under_guard
from ..binding.guards import GuardedEvaluator
from ..binding.values import Value
from ..flow.codebase import Codebase
from ..flow.facts import Use
from ..flow.references import Derived, Guard, Reference
from ..places import Places
from ..reading.sources import Source
from .adapting import may_be_adapting
from .changed_types import changed_length, changed_value, refused_argument
from .confirming import Confirmer
from .copying import CodeCopy
from .displays import alternatives
from .running import CheckerError, CheckerSetup, Diagnostic, Region, Runner
from .suspects import QUOTED, RULES, Suspect, Syntax, others_in_union


@dataclass(frozen=True)
class CheckedEnvironment:
    """One side of a comparison: where the code is checked, and the snapshots of what differs."""

    setup: CheckerSetup
    snapshots: Sequence[Snapshot]


class Objection(NamedTuple):
    """A problem that the checker led to."""

    package: str | None
    """None where several packages changed, and nothing shows which is the cause."""
    problem: Problem
    place: Place
    lines: range
    """The lines of the file that the use stands on."""
    is_confirmed: bool


class _Pair(NamedTuple):
    before: GuardedEvaluator
    after: GuardedEvaluator


class TypeChecker:
    """The checker's view of one codebase. It runs once for each environment that it is asked of.

    Use it in `with`, which removes its copy of the code.
    """

    def __init__(self, codebase: Codebase, cache: Path, seconds: float, threads: int) -> None:
        """`seconds` is the limit for one run."""
        self._codebase = codebase
        self._cache = cache
        self._scratch = contextlib.ExitStack()
        self._limits = seconds, threads
        self._places = Places(codebase.shown_from)
        self._confirmer = Confirmer(codebase)
        self._errors: dict[CheckerSetup, list[Diagnostic] | CheckerError] = {}
        self._types: defaultdict[CheckerSetup, dict[Region, str]] = defaultdict(dict)
        self._syntax: dict[Path, Syntax] = {}
        self._suspects: dict[Diagnostic, Suspect | None] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._scratch.close()

    def errors(self, setup: CheckerSetup) -> list[Diagnostic]:
        """All that the checker says in this setup. Raises `CheckerError`."""
        if setup not in self._errors:
            try:
                self._errors[setup] = self._runner.errors(setup, RULES)
            except CheckerError as error:
                self._errors[setup] = error
            except OSError as error:
                self._errors[setup] = CheckerError(f"{error.filename}: {error.strerror}.")
        if isinstance(found := self._errors[setup], CheckerError):
            raise found
        return found

    def compare(self, before: CheckedEnvironment, after: CheckedEnvironment) -> list[Objection]:
        """What goes wrong in `after`, of code that works in `before`. Raises `CheckerError`."""
        pairs = self._pairs(before.snapshots, after.snapshots)
        old = self.errors(before.setup)
        # An error whose wording changed is no news, but one about None may hide one that is.
        known = {(e.region, RULES.get(e.rule)) for e in old if " on `None` in " not in e.message}
        known_exactly = {(error.region, error.message) for error in old}
        objections, open_cases = [], []
        for error in self.errors(after.setup):
            is_new = (error.region, RULES.get(error.rule)) not in known
            is_new = is_new and (error.region, error.message) not in known_exactly
            # Stubs may drop a name long before the release does, so an old error can still count.
            if not is_new and not any(_names_a_change(error, pair) for pair in pairs.values()):
                continue
            if (suspect := self._suspect(error)) is None:
                continue
            suspect = replace(suspect, is_new=is_new)
            if confirmed := list(self._confirmed(suspect, pairs)):
                objections += confirmed
            elif is_new and self._runs(suspect, pairs) and not others_in_union(suspect):
                open_cases.append(suspect)
        types = self._types_in(before.setup, open_cases)
        for suspect in open_cases:
            objections += self._unconfirmed(suspect, types.get(suspect.region, "Unknown"), pairs)
        return list(dict.fromkeys(objections))

    def has_doubts(self, environment: CheckedEnvironment) -> bool:
        """Whether the snapshots bear an error out, so that only a working release is lacking."""
        pairs = self._pairs(environment.snapshots, environment.snapshots)
        return any(
            problem.severity == "breaking"
            for error in self.errors(environment.setup)
            if RULES.get(error.rule) in ("attribute", "call", "protocol")
            for pair in pairs.values()
            if any(name in pair.after.api.keys_by_name for name in _names_in(error))
            and (suspect := self._suspect(error))
            for reading in self._confirmer.readings(suspect, self._guard(suspect), pair.after)
            for problem in reading.problems
        )

    @cached_property
    def _runner(self) -> Runner:
        folder = self._scratch.enter_context(workspace(self._cache))
        return Runner(CodeCopy(self._codebase, folder / "code"), folder, *self._limits)

    def _pairs(self, before: Sequence[Snapshot], after: Sequence[Snapshot]) -> dict[str, _Pair]:
        earlier, pairs = {snapshot.record.name: snapshot for snapshot in before}, {}
        for new in after:
            if old := earlier.get(new.record.name):
                roots = frozenset((*old.record.roots, *new.record.roots))
                pairs[new.record.name] = _Pair(
                    *(
                        GuardedEvaluator(s.api, roots, s.record.provenance.platform)
                        for s in (old, new)
                    )
                )
        return pairs

    def _suspect(self, error: Diagnostic) -> Suspect | None:
        if error not in self._suspects:
            file = error.region.file
            if file not in self._syntax:
                self._syntax = {file: Syntax(file)}  # errors come file by file
            suspect = self._syntax[file].suspect(error)
            is_adapting = suspect and may_be_adapting(suspect, self._guard(suspect))
            self._suspects[error] = None if is_adapting else suspect
        return self._suspects[error]

    def _source(self, suspect: Suspect) -> Source:
        return self._runner.copy.sources[suspect.region.file]

    def _guard(self, suspect: Suspect) -> Guard:
        return self._codebase.guard_at(self._source(suspect).path, suspect.node.lineno)

    def _runs(self, suspect: Suspect, pairs: Mapping[str, _Pair]) -> bool:
        guard = self._guard(suspect)
        return not guard.typing_only and all(r.runs(guard) for pair in pairs.values() for r in pair)

    def _types_in(self, setup: CheckerSetup, suspects: list[Suspect]) -> dict[Region, str]:
        types = self._types[setup]
        wanted = {
            suspect.region
            for suspect in suspects
            if suspect.topic in ("attribute", "protocol", "await") and suspect.region not in types
        }
        types.update(dict.fromkeys(wanted, "Unknown") | self._runner.types(setup, wanted))
        return types

    def _confirmed(self, suspect: Suspect, pairs: Mapping[str, _Pair]) -> Iterator[Objection]:
        if suspect.topic in ("argument", "length") or (
            suspect.topic == "await" and not suspect.types
        ):
            return
        for package, pair in pairs.items():
            for problem in self._confirmer.confirmed(suspect, self._guard(suspect), *pair):
                if others_in_union(suspect):
                    problem = replace(problem, severity="risky")
                if problem.severity == "breaking" or suspect.is_new:
                    yield from self._objection(package, problem, suspect, is_confirmed=True)

    def _unconfirmed(
        self, suspect: Suspect, earlier: str, pairs: Mapping[str, _Pair]
    ) -> Iterator[Objection]:
        if suspect.topic == "await":  # the message does not say what is called
            yield from self._confirmed(replace(suspect, types=(*alternatives(earlier),)), pairs)
            return
        guard = self._guard(suspect)
        package, path = self._origin(suspect, pairs)
        problem = None
        if suspect.topic == "argument":
            for package, pair in pairs.items():  # noqa: B007
                if problem := self._refused(suspect, pair):
                    break
        elif suspect.topic == "length":
            problem = changed_length(suspect, path)
        elif suspect.topic != "call" and not self._is_there(suspect, pairs):
            api = pairs[package].before.api if package else None
            working = f"{package} {api.package.version}" if api else "the working environment"
            problem = changed_value(suspect, earlier, path, working)
        if problem and not _is_caught(suspect, guard):
            for kept in under_guard([problem], guard._replace(caught=frozenset()), is_import=False):
                yield from self._objection(package, kept, suspect, is_confirmed=False)

    def _refused(self, suspect: Suspect, pair: _Pair) -> Problem | None:
        if not self._confirmer.references(suspect, pair.after):
            return None
        for reference in self._confirmer.references(suspect, pair.before):
            if isinstance(callee := pair.before.evaluate(reference), Value):
                path = callee.path.removesuffix(".__init__")
                return refused_argument(suspect, signature_of(callee), path)
        return None

    def _is_there(self, suspect: Suspect, pairs: Mapping[str, _Pair]) -> bool:
        """Whether the running release has what the checker misses, or the project supplies it."""
        name, guard = suspect.methods[0], self._guard(suspect)
        if name in self._codebase.stored or name in self._codebase.probed:
            return True
        return any(
            not any(problem.severity == "breaking" for problem in reading.problems)
            for pair in pairs.values()
            for reading in self._confirmer.readings(suspect, guard, pair.after)
        )

    def _origin(self, suspect: Suspect, pairs: Mapping[str, _Pair]) -> tuple[str | None, str]:
        """The package, and the name in it, that the value was last seen to come from."""
        value = suspect.subject
        uses = self._uses.get(self._source(suspect).path, {}).get(value.lineno, ())
        # Each step of a chain starts where the chain does.
        steps = (use for use in uses if use.extent and use.extent[1] == _start_of(value))
        for use in sorted(steps, key=lambda use: -use.reference.depth):
            for package, pair in pairs.items():
                if path := _last_seen(use.reference, pair.after):
                    return package, path
        only = next(iter(pairs)) if len(pairs) == 1 else None
        return only, next(iter(pairs[only].after.api.package.roots), only) if only else ""

    @cached_property
    def _uses(self) -> dict[Path, dict[int, list[Use]]]:
        uses: dict[Path, dict[int, list[Use]]] = {}
        for occurrences in self._codebase.questions.values():
            for source, use in occurrences:
                uses.setdefault(source.path, {}).setdefault(use.line, []).append(use)
        return uses

    def _objection(
        self, package: str | None, problem: Problem, suspect: Suspect, is_confirmed: bool
    ) -> Iterator[Objection]:
        source, node = self._source(suspect), suspect.call or suspect.node
        first, last = node.lineno, node.end_lineno or node.lineno
        if not source.ignores(problem.kind, first, last):
            place, end = self._places.at(source, first), self._places.at(source, last)
            lines = range(place.line or 0, (end.line or 0) + 1)
            yield Objection(package, problem, place, lines, is_confirmed)


def _names_in(error: Diagnostic) -> list[str]:
    return re.findall(r"\w+", " ".join(QUOTED.findall(error.message)))


def _names_a_change(error: Diagnostic, pair: _Pair) -> bool:
    """Whether something of a name that is in the message differs between the two releases."""

    def shapes(name: str, api: Api) -> list[object]:
        symbols = (api.symbols[key] for key in api.keys_by_name.get(name, ()))
        return [(s.key, s.exists, s.raises, s.ancestors, s.members, s.parameters) for s in symbols]

    return RULES.get(error.rule) in ("attribute", "call") and any(
        shapes(name, pair.before.api) != shapes(name, pair.after.api) for name in _names_in(error)
    )


def _is_caught(suspect: Suspect, guard: Guard) -> bool:
    raised = {"attribute": {"AttributeError"}, "length": {"ValueError", "IndexError"}}
    return not guard.caught.isdisjoint(raised.get(suspect.topic, {"TypeError"}))


def _start_of(value: ast.expr) -> int:
    return (value.value if isinstance(value, ast.Await) else value).col_offset


def _last_seen(reference: Reference, release: GuardedEvaluator) -> str | None:
    while not isinstance(value := release.evaluate(reference), Value):
        if not isinstance(reference, Derived):
            return None
        reference = reference.base
    return value.path
