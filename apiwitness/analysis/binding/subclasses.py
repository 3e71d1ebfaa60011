"""What a release expects of the user's subclasses."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

from reconcile.api import Resolved
from reconcile.changes.models import Severity
from reconcile.symbols import Invocation, Symbol

from ...support.words import code, count, listing, local_name
from ..flow.codebase import Subclass
from ..flow.references import Method
from ..hints import Remark
from ..problems import Problem
from .guards import GuardedEvaluator
from .values import Value


class Expectation(NamedTuple):
    """One thing that a release asks of a subclass, and whether the subclass fails it."""

    line: int
    topic: str
    problem: Problem | None
    needs_contrast: bool = True
    """It counts only if the same topic is in order on another release."""


def expectations(subclass: Subclass, release: GuardedEvaluator) -> Iterator[Expectation]:
    """The methods that a subclass must have, and how its overrides must look."""
    base = release.evaluate(subclass.base)
    runs = release.runs(subclass.guard)
    if (
        not isinstance(base, Value)
        or base.grounds == "name"
        or base.symbol.kind != "class"
        or not runs
    ):
        return
    if subclass.defined is not None and (subclass.instantiated or subclass.is_leaf):
        missing = sorted(set(base.symbol.abstract) - subclass.defined)
        message = (
            f"{code(subclass.name)} cannot be instantiated: "
            f"{code(base.path)} needs {listing(map(code, missing), 5)}"
        )
        brief = f"needs more methods in {code(subclass.name)}"
        hints = (Remark("Implement what is missing."),)
        problem = Problem("abstract-method", "breaking", base.path, message, brief, hints=hints)
        line = subclass.occurrence.use.line
        yield Expectation(line, "", problem if missing else None, not subclass.instantiated)
    for name, method in subclass.methods.items():
        if not name.startswith("__") or name == "__call__":
            found = release.api.examined.attribute(base.symbol, name)
            if found.presence != "unknown" or found.symbol is None:
                path, examined = f"{base.path}.{name}", release.api.examined
                # A call from a module that is yet to be examined fits the base's method.
                api = examined if _takes_all(method, found.symbol) else release.api
                calls = api.calls_to(base.symbol, name)
                problem_now = _override_problem(path, method, found, is_called=bool(calls))
                refused = _refused_call(subclass, path, method, calls)
                yield Expectation(method.line, name, problem_now)
                yield Expectation(method.line, f"{name}()", refused)


def _takes_all(method: Method, inherited: Symbol | None) -> bool:
    """Whether an override takes every call that the method does, and is async if that is."""
    if inherited is None or inherited.parameters is None:
        return True
    parameters, kinds = inherited.parameters, {p.kind for p in inherited.parameters}
    keywords = {keyword for parameter in parameters for keyword in parameter.keywords}
    most = sum(parameter.positional for parameter in parameters)
    return (
        (method.is_async or inherited.call != "coroutine")
        and (
            method.keywords is None or ("var_keyword" not in kinds and keywords <= method.keywords)
        )
        and (
            method.positional is None
            or ("var_positional" not in kinds and most <= method.positional)
        )
    )


def _refused_call(
    subclass: Subclass, path: str, method: Method, calls: Iterable[Invocation]
) -> Problem | None:
    """The problem of an override that cannot take a call which the release itself makes."""
    for call in calls:
        callers = {caller.rpartition(".")[2] for caller in call.callers}
        if callers and callers <= (subclass.defined or frozenset()):
            continue
        lacking = [
            k for k in call.keywords if method.keywords is not None and k not in method.keywords
        ]
        if lacking:
            what = listing([code(f"{keyword}=") for keyword in lacking], 3)
        elif method.positional is not None and call.positional > method.positional:
            what = count(call.positional, "positional argument")
        else:
            continue
        message = f"{code(path)} is called with {what}, which this override does not take"
        return _mismatch(path, message, "breaking")
    return None


def _override_problem(
    path: str, method: Method, found: Resolved, is_called: bool
) -> Problem | None:
    inherited = found.symbol
    if found.presence != "present":
        message = f"{code(path)} does not exist, so nothing calls this override"
        return replace(_mismatch(path, message), kind="stale-override")
    if inherited is None or inherited.parameters is None:
        return None
    if inherited.call == "coroutine" and not method.is_async:
        message = f"{code(path)} is async, and this override is not"
        # A release that only hands the method to a helper often takes both kinds.
        problem = _mismatch(path, message, "breaking" if is_called else "risky")
        return replace(problem, hints=(Remark("Make it `async def`."),))
    if inherited.call == "plain" and method.is_async and not inherited.returns_awaitable:
        return _mismatch(path, f"{code(path)} is not async, and this override is")
    lacking = [
        parameter.name
        for at, parameter in enumerate(inherited.parameters)
        if not parameter.variadic
        and not (parameter.positional and (method.positional is None or at < method.positional))
        and not (method.keywords is None or parameter.name in method.keywords)
    ]
    message = (
        f"this override does not take {listing(map(code, lacking), 3)}, which {code(path)} does"
    )
    return _mismatch(path, message) if lacking else None


def _mismatch(path: str, message: str, severity: Severity = "risky") -> Problem:
    brief = f"does not fit the override of {code(local_name(path))}"
    return Problem("override-mismatch", severity, path, message, brief)
