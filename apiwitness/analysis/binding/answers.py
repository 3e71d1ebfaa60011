"""What one release says to one use."""

from dataclasses import dataclass, field, replace

from reconcile.symbols import Symbol

from ...findings.hints import Remark
from ...findings.problems import Problem, missing_problem, unchecked_problem
from ...render.words import code, local_name, sentence, short_name, shorten
from ..flow.codebase import Codebase, Question
from ..flow.facts import Usage
from ..flow.references import (
    Arguments,
    Constructor,
    Named,
    Positional,
    Unbound,
)
from .arguments import Fault, bind, positional_of, signature_of
from .fallbacks import under_guard
from .guards import GuardedEvaluator
from .usage import usage_faults
from .values import NOT_OURS, REPORTED, UNRESOLVED, Miss, Nothing, Value


@dataclass
class Answer:
    """The problems that one release has with one use."""

    resolved: bool = True
    problems: list[Problem] = field(default_factory=list)
    doubts: list[Problem] = field(default_factory=list)
    """These count only if another release shows that the use can be free of them."""
    path: str = ""
    callee: Symbol | None = None
    """What its positional arguments were bound to."""
    positional: tuple[Positional, ...] = ()


def answer(question: Question, release: GuardedEvaluator, codebase: Codebase) -> Answer | None:
    """None if the use is not about this package, or does not run on this release."""
    outcome = release.evaluate(question.reference)
    if outcome is NOT_OURS or outcome is REPORTED:
        return None
    runs = [release.holds(condition) for condition in question.guard.conditions]
    if False in runs:
        return None
    if outcome is UNRESOLVED or None in runs:
        return Answer(resolved=False)
    if isinstance(outcome, Nothing):
        return Answer()
    result = (
        _missing(outcome, question, release, codebase)
        if isinstance(outcome, Miss)
        else _present(outcome, question, release)
    )
    if question.guard.caught or question.guard.typing_only:
        result.problems = list(under_guard(result.problems, question))
        result.doubts = list(under_guard(result.doubts, question))
    return result


def _missing(
    miss: Miss, question: Question, release: GuardedEvaluator, codebase: Codebase
) -> Answer:
    found, holder, name = miss.found, miss.holder, miss.found.missing or ""
    blocker = found.blocker
    if (
        question.guard.typing_only
        and blocker is not None
        and (name in blocker.typing_only or name in blocker.members)
    ):
        return Answer()
    if name in codebase.stored and holder is not None and not question.is_import:
        return Answer(resolved=False)
    in_class = holder is not None and holder.symbol.kind == "class"
    if found.presence == "unknown" and not (
        in_class and blocker is not None and blocker.status != "unverified"
    ):
        return Answer(False, [unchecked_problem(miss.path, found, release.api)])
    problem = missing_problem(
        miss.path, found, release.suggester, "missing-name" if holder else "missing-module"
    )
    if type(question.reference) is Unbound:
        return Answer(False, doubts=[problem])  # it may come from somewhere else
    if holder is None or not in_class:
        return Answer(problems=[problem])
    may_be_subclass = not holder.exact and (
        name in codebase.subclass_members or release.subclasses_with(holder.symbol, name)
    )
    if (
        holder.mixed
        or may_be_subclass
        or (found.presence == "unknown" and not _is_method_gone(miss, question, release))
    ):
        return Answer(
            False,
            doubts=[replace(problem, severity="risky", message=f"{code(miss.path)} may not exist")],
        )
    return (
        Answer(problems=[problem])
        if found.presence == "absent"
        else Answer(False, doubts=[problem])
    )


def _is_method_gone(miss: Miss, question: Question, release: GuardedEvaluator) -> bool:
    """Hidden assignments to instances may supply data, but hardly a method that was there."""
    assert miss.holder is not None
    cls, api = miss.holder.symbol, release.api
    is_served = api.attribute(cls, "__getattr__").presence == "present" and cls.model is None
    is_declared = miss.found.symbol is not None or miss.found.missing in api.package.assigned_names
    return question.arguments is not None and not is_served and not is_declared


def _present(value: Value, question: Question, release: GuardedEvaluator) -> Answer:
    result = Answer()
    if isinstance(question.reference, Named) and (notice := _deprecation(value, release)):
        hint = "" if notice == "deprecated" else sentence(shorten(notice, 300))
        result.problems.append(
            Problem(
                "deprecated",
                "risky",
                value.path,
                f"{code(value.path)} is deprecated",
                "",
                hints=(Remark(hint),),
            )
        )
    if question.arguments is None:
        return result
    callee = release.callee(value)
    if callee is None or callee.symbol.kind == "module":
        if _is_uncallable(value):
            message = (
                f"{code(value.path)} is {'a module' if callee else 'a value'}, and cannot be called"
            )
            result.doubts.append(
                Problem(
                    "not-callable",
                    "breaking",
                    value.path,
                    message,
                    f"cannot call {code(local_name(value.path))}",
                )
            )
        result.resolved = False
        return result
    if type(question.reference) is Constructor and callee.symbol.model:
        return Answer(resolved=False)  # the subclass has fields of its own
    faults = [
        *bind(callee, question.arguments, release.api),
        *usage_faults(callee.symbol, question.usage),
    ]
    if (
        callee.symbol.abstract
        and type(question.reference) is not Constructor
        and callee.symbol.kind == "class"
    ):
        faults.append(
            Fault("abstract-class", None, "is abstract, and cannot be instantiated", True)
        )
    if callee.mixed or (
        faults
        and not callee.exact
        and _an_override_fits(callee, question.arguments, question.usage, release)
    ):
        faults = [fault._replace(certain=False) for fault in faults]
    for fault in faults:
        is_conditional = (
            not fault.certain and fault.kind != "deprecated"
        ) or fault.kind == "needless-await"
        (result.doubts if is_conditional else result.problems).append(_problem(fault, callee.path))
    result.path = callee.path.removesuffix(".__init__")
    result.callee, result.positional = (
        signature_of(callee),
        positional_of(callee, question.arguments),
    )
    return result


def _deprecation(value: Value, release: GuardedEvaluator) -> str | None:
    if value.owner is not None:
        return value.symbol.deprecated
    return release.api.deprecation(value.symbol, value.path)


def _is_uncallable(value: Value) -> bool:
    symbol = value.symbol
    may_hold_function = (
        symbol.callable
        or symbol.kind == "instance-attribute"
        or "Callable" in (symbol.annotation or "")
    )
    return (
        value.form == "itself"
        and not may_hold_function
        and not (symbol.kind == "attribute" and symbol.value == "None")
    )


def _an_override_fits(
    callee: Value, arguments: Arguments, usage: Usage, release: GuardedEvaluator
) -> bool:
    overrides = release.subclasses_with(callee.owner, callee.symbol.name) if callee.owner else []
    return any(
        not any(
            fault.certain
            for fault in (
                *bind(callee._replace(symbol=other), arguments, release.api),
                *usage_faults(other, usage),
            )
        )
        for other in overrides
    )


def _problem(fault: Fault, path: str) -> Problem:
    path = path.removesuffix(".__init__")
    if fault.kind.endswith("-keyword"):
        brief = f"lacks {code(f'{short_name(path)}({fault.parameter}=)')}"
    else:
        brief = f"breaks a call to {code(local_name(path))}"
    return Problem(
        fault.kind,
        "breaking" if fault.certain else "risky",
        path,
        f"{code(path)} {fault.message}",
        brief,
        fault.parameter,
        fault.hints,
    )
