"""Try one use on one release, and give its problems or the reason why it was not followed."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from reconcile.api import Api, Doubt
from reconcile.symbols import Symbol

from ...support.words import code, local_name, short_name
from ..flow.codebase import Codebase, Question
from ..flow.conditions import IMPORT_ERRORS
from ..flow.references import (
    Arguments,
    Called,
    Constructor,
    Derived,
    Lost,
    Member,
    Named,
    Positional,
    Reference,
    Supports,
    Unbound,
    bare,
    dotted,
)
from ..hints import Remark
from ..kinds import CHECKED, KINDS
from ..kinds.kind import Action, Fault, Use
from ..models import Grounds
from ..problems import NOT_CHECKED, Problem, missing_problem, protocol_problem, unchecked_problem
from .arguments import bind, positional_of, signature_of
from .guards import GuardedEvaluator, under_guard
from .open_names import open_name
from .standard import is_by_build, platform_name
from .values import NOT_OURS, REPORTED, UNRESOLVED, Miss, Nothing, Value

BROKEN_IMPORTS = IMPORT_ERRORS | {"AttributeError", "NameError", "SyntaxError", "TypeError"}
SET_IT_UP = Remark("If it needs setting up first, put that code in `setup` in the configuration.")
STATEMENTS = {"__enter__": "with", "__aenter__": "async with"}


@dataclass(slots=True)
class Answer:
    """The problems that one release has with one use."""

    is_followed: bool = True
    """The release settles whether the use works."""
    problems: Sequence[Problem] = ()
    doubts: Sequence[Problem] = ()
    """These count only if another release shows that the use can be free of them."""
    why_not: str = ""
    """Why it was not followed; empty if it may be no use of the package at all."""
    has_name: bool = False
    """The name was seen, although the use could not be followed further."""
    is_declared: bool = False
    """The name's module did not import, but its source has the name."""
    needs_setup: bool = False
    """Its module failed to import for another reason than a missing or incompatible one."""
    is_by_build: bool = False
    """It is there because this build of Python has it, which another build need not."""
    grounds: Grounds = "direct"
    path: str = ""
    callee: Symbol | None = None
    """What its arguments were bound to."""
    positional: tuple[Positional, ...] = ()


NO_ARGUMENTS = Arguments()
FINE = Answer()
UNKNOWN_TYPE = Answer(False, why_not="the type of the object is not known")
HANDED_ON = Answer(False, why_not="the value goes where it is not followed")
UNDECIDED = Answer(False, why_not="a test of the release that guards it could not be decided")
UNDESCRIBED_CALL = Answer(False, why_not="what it calls is not described")
UP_TO_THE_SUBCLASS = Answer(False, why_not="the subclass decides what it takes")
FOUND_BY_LOOKING = replace(UNDESCRIBED_CALL, has_name=True)
SET_BY_THE_PROJECT = "the project itself sets that name"
MADE_AT_RUN_TIME = "the name may be made at run time"


def answer(question: Question, release: GuardedEvaluator, codebase: Codebase) -> Answer | None:
    """None if the use is not about this package, or does not run on this release."""
    reference, guard = question.reference, question.guard
    outcome = release.evaluate(reference)
    if outcome is NOT_OURS or outcome is REPORTED or (runs := release.runs(guard)) is False:
        return None
    if question.usage == "assigned":
        return _assigned(outcome, question, release, codebase) if runs else None
    if runs is None:
        return UNDECIDED
    if isinstance(outcome, Nothing):
        is_unknown = outcome is UNRESOLVED or question.arguments is not None
        return (HANDED_ON if type(reference) is Lost else UNKNOWN_TYPE) if is_unknown else FINE
    if isinstance(outcome, Miss):
        if name := open_name(outcome, question, release.api):
            release.open_names.add(name)
            if (said := release.looked_up.get(name)) == "present":
                return FINE if question.arguments is None else FOUND_BY_LOOKING
            if said:
                doubt: Doubt | None = None if said == "absent" else "assigned"
                found = replace(outcome.found, presence=said, symbol=None, doubt=doubt)
                outcome = outcome._replace(found=found)
        result = _missing(outcome, question, release, codebase)
    else:
        result = _present(outcome, question, release, codebase)
        if is_by_build(outcome.symbol, release.api):
            result = replace(result, is_by_build=True)
        if not guard.typing_only and (miss := release.unloaded(reference)):
            problem = missing_problem(miss.path, miss.found, release.suggester)
            result = replace(result, doubts=[*result.doubts, problem])
    # An import that the project's own package lacks is no guess, and is listed if it is unchecked.
    is_listed = question.is_import and any(p.kind == NOT_CHECKED for p in result.problems)
    if outcome.grounds != "direct" and not is_listed:
        result = _on_weaker_grounds(result, outcome.grounds)
    elif guard.patches and _may_come_from_a_patch(question):
        result = _on_weaker_grounds(result, "inferred")
    return _under_guard(result, question)


def _may_come_from_a_patch(question: Question) -> bool:
    """Whether it is on the result of a class or function that the user's code replaces."""
    replaced = {f"{dotted(patch.owner)}.{patch.name}" for patch in question.guard.patches}
    reference = question.reference
    while isinstance(reference, Derived):
        if type(reference) is Called and dotted(reference.base) in replaced:
            return True
        reference = reference.base
    return False


def _under_guard(result: Answer, question: Question) -> Answer:
    guard = question.guard
    if not ((guard.caught or guard.typing_only) and (result.problems or result.doubts)):
        return result
    problems = list(under_guard(result.problems, guard, question.is_import))
    doubts = list(under_guard(result.doubts, guard, question.is_import))
    return replace(result, problems=problems, doubts=doubts)


def _assigned(
    outcome: Value | Miss | Nothing,
    question: Question,
    release: GuardedEvaluator,
    codebase: Codebase,
) -> Answer | None:
    """The answer to an assignment, which works whether or not the name is there."""
    if not isinstance(outcome, Value):
        return FINE if isinstance(outcome, Miss) and outcome.found.presence == "absent" else None
    faults = _checked("assignment", outcome, question, release)
    owner = outcome.owner
    if not faults or outcome.mixed:
        return FINE
    if (
        owner
        and not outcome.exact
        and _may_be_in_a_subclass(owner, outcome.symbol.name, release, codebase)
    ):
        return FINE
    result = Answer(True, *_problems_and_doubts(faults, outcome.path))
    return _under_guard(_on_weaker_grounds(result, outcome.grounds), question)


def _on_weaker_grounds(result: Answer, grounds: Grounds) -> Answer:
    """Turn the problems into doubts, since an inferred use may have been misread."""
    if result is FINE:
        return result
    found = [replace(problem, grounds=grounds) for problem in (*result.problems, *result.doubts)]
    if grounds == "name":
        found = [
            replace(p, severity="risky") for p in found if p.kind not in ("deprecated", NOT_CHECKED)
        ]
        result = replace(result, why_not="", is_followed=result.is_followed and not found)
    return replace(
        result,
        grounds=grounds,
        problems=[problem for problem in found if problem.kind == "deprecated"],
        doubts=[problem for problem in found if problem.kind != "deprecated"],
    )


def _missing(
    miss: Miss, question: Question, release: GuardedEvaluator, codebase: Codebase
) -> Answer:
    found, holder, name = miss.found, miss.holder, miss.found.missing or ""
    blocker, reference = found.blocker, question.reference
    if question.guard.typing_only and blocker and name in (*blocker.typing_only, *blocker.members):
        return FINE
    patched = _patched(holder.symbol if holder else blocker, name, question, release, codebase)
    if patched == "surely":
        return Answer(False, why_not=SET_BY_THE_PROJECT)
    if found.doubt == "unverified" or (
        found.presence == "unknown" and question.is_import and found.doubt != "assigned"
    ):
        problem = unchecked_problem(miss.path, found, release.api)
        if _needs_setup(blocker) and not (problem.hints or _is_unread(blocker)):
            problem = replace(problem, hints=(SET_IT_UP,))
        return Answer(
            False,
            [problem],
            why_not="it did not import",
            is_declared=found.symbol is not None or _is_unread(blocker),
            needs_setup=_needs_setup(blocker),
        )
    if found.doubt == "declared" and found.symbol and name in release.api.package.assigned_names:
        return Answer(False, why_not=MADE_AT_RUN_TIME)  # it is annotated here, and set elsewhere
    if found.doubt == "assigned" and holder and _is_promised(name, holder.symbol, release.api):
        return Answer(False, why_not=MADE_AT_RUN_TIME)
    if holder and holder.symbol.kind == "class" and hasattr(object, name) and found.doubt:
        return Answer(False, why_not="every object has that name")
    if type(reference) is Supports and holder:
        problem = protocol_problem(holder.path, STATEMENTS[reference.method])
    else:
        kind = "missing-name" if holder else "missing-module"
        problem = missing_problem(miss.path, found, release.suggester, kind)
    if type(reference) is Unbound:
        return Answer(False, doubts=[problem])  # it may come from somewhere else
    if patched:
        message = f"{problem.message}, unless it is what your code sets elsewhere"
        doubt = replace(problem, severity="risky", message=message)
        return Answer(False, doubts=[doubt], why_not=SET_BY_THE_PROJECT)
    if platform_name(found, release.api):
        # Another platform may have it, unless another release shows that this one can.
        return Answer(False, doubts=[problem], why_not="another platform may have the name")
    if holder is not None and _may_be_supplied(miss, holder, question, release, codebase):
        if found.presence == "unknown" and holder.symbol.kind == "module":
            doubt = unchecked_problem(miss.path, found, release.api)
        else:
            doubt = replace(problem, severity="risky", message=f"{code(miss.path)} may not exist")
        return Answer(False, doubts=[doubt], why_not=MADE_AT_RUN_TIME)
    is_set_later = holder and not question.is_import and name in release.api.package.assigned_names
    if (
        found.presence == "absent"
        and not _is_opened(reference, name, codebase)
        and not (is_set_later and blocker and blocker.kind == "module")
    ):
        return Answer(problems=[problem])
    return Answer(False, doubts=[problem], why_not=MADE_AT_RUN_TIME)


def _is_promised(name: str, cls: Symbol, api: Api) -> bool:
    """Whether the release sets an attribute of that name, and the class's docstring lists it."""
    if cls.kind != "class" or name not in api.package.assigned_names:
        return False
    entry = re.compile(rf"(?m)^[ \t]*(?::i?var )?{re.escape(name)} ?(?:\(.*\))?:")
    return any(entry.search(each.doc or "") for each in api.lineage(cls))


def _patched(
    holder: Symbol | None,
    name: str,
    question: Question,
    release: GuardedEvaluator,
    codebase: Codebase,
) -> Literal["surely", "perhaps"] | None:
    """Whether an assignment that reaches the use sets that name on that module or class."""
    found: Literal["perhaps"] | None = None
    for patch in question.guard.patches:
        if holder is None or patch.name != name or release.runs(patch.guard) is False:
            continue
        owner = release.evaluate(patch.owner) if patch.owner else UNRESOLVED
        if isinstance(owner, Value) and owner.symbol.kind in ("module", "class"):
            is_same = owner.symbol.key in (holder.key, *holder.ancestors)
            if is_same and patch.is_sure:
                return "surely"
            if is_same or holder.key in owner.symbol.ancestors:
                found = "perhaps"
        elif holder.kind != "module" or holder.path in codebase.passed_on:
            found = "perhaps"  # the object may be anything, but a module only if it was passed on
    return found


def _may_be_supplied(
    miss: Miss, holder: Value, question: Question, release: GuardedEvaluator, codebase: Codebase
) -> bool:
    """Whether run-time code or a subclass may supply the name, so that its lack is only risky."""
    found, name = miss.found, miss.found.missing or ""
    # Hidden assignments may supply data, but hardly a function that was there.
    is_gone = (
        found.doubt == "assigned"
        and question.arguments is not None
        and name not in release.api.package.assigned_names
    )
    if found.presence == "unknown" and not is_gone:
        return True
    may_be_subclass = not holder.exact and _may_be_in_a_subclass(
        holder.symbol, name, release, codebase
    )
    return bool(
        holder.mixed or may_be_subclass or (miss.grounds != "direct" and name in codebase.probed)
    )


def _is_unread(module: Symbol | None) -> bool:
    """Whether neither witness looked into a module, as with a package's own tests."""
    return module is not None and module.kind == "module" and not (module.members or module.names)


def _needs_setup(blocker: Symbol | None) -> bool:
    return bool(blocker and blocker.error and not is_broken_import(blocker.error))


def is_broken_import(error: str | None) -> bool:
    """Whether an import failed for incompatible code, rather than for lack of set-up."""
    return (error or "").partition(":")[0] in BROKEN_IMPORTS


def _is_opened(reference: Reference, name: str, codebase: Codebase) -> bool:
    while type(reference) is Member and reference.name != name:
        reference = reference.base
    return type(reference) is Member and bare(reference.base) in codebase.opened


def _may_be_in_a_subclass(
    cls: Symbol, name: str, release: GuardedEvaluator, codebase: Codebase
) -> bool:
    """Whether a subclass of the user's, or one of the release's own, has such a member."""
    return name in codebase.subclass_members or bool(release.subclasses_with(cls, name))


def _present(
    value: Value, question: Question, release: GuardedEvaluator, codebase: Codebase
) -> Answer:
    is_named = isinstance(question.reference, Named)
    faults = _checked("name", value, question, release) if is_named else []
    problems, doubts = _problems_and_doubts(faults, value.path)
    if question.arguments is None:
        return Answer(True, problems, doubts) if faults else FINE
    callee = release.callee(value)
    if callee is None or callee.symbol.kind == "module":
        if _is_uncallable(value):
            message = f"is {'a module' if callee else 'a value'}, and cannot be called"
            doubts.append(_problem_of(Fault(message, "not-callable"), value.path))
        return Answer(False, problems, doubts, UNDESCRIBED_CALL.why_not)
    inherited = question.reference if type(question.reference) is Constructor else None
    if (inherited and callee.symbol.model) or callee.symbol.name == "__new__":
        return UP_TO_THE_SUBCLASS
    faults = _call_faults(callee, question, release)
    fields = inherited.annotated if inherited else ()
    is_of_fields = fields and any(not f.parameter or f.parameter in fields for f in faults)
    if is_of_fields and release.api.rewrites_members(callee.symbol):
        return UP_TO_THE_SUBCLASS
    if faults and _may_be_replaced(value, callee, question, release, codebase):
        faults = [fault._replace(certain=False) for fault in faults]
    if faults and callee.symbol.kind == "class" and not release.api.builds_itself(callee.symbol):
        callee = callee.inferred()  # a factory may hand the arguments to another class
    of_call = Answer(True, *_problems_and_doubts(faults, callee.path))
    if callee.grounds != value.grounds:
        of_call = _on_weaker_grounds(of_call, callee.grounds)
    return Answer(
        problems=(*problems, *of_call.problems),
        doubts=(*doubts, *of_call.doubts),
        path=callee.path.removesuffix(".__init__"),
        callee=signature_of(callee),
        positional=positional_of(callee, question.arguments),
    )


def _checked(
    action: Action, value: Value, question: Question, release: GuardedEvaluator
) -> list[Fault]:
    """What the checks of the catalogue's kinds find."""
    use = Use(
        release.api,
        value.symbol,
        value.path,
        value.owner,
        value.on_instance,
        question.arguments or NO_ARGUMENTS,
        question.usage,
        type(question.reference) is Constructor,
    )
    return [fault for kind in CHECKED[action] for fault in kind.faults(use)]


def _call_faults(callee: Value, question: Question, release: GuardedEvaluator) -> list[Fault]:
    faults = bind(callee, question.arguments or NO_ARGUMENTS, release)
    return faults + _checked("call", callee, question, release)


def _may_be_replaced(
    value: Value, callee: Value, question: Question, release: GuardedEvaluator, codebase: Codebase
) -> bool:
    """Whether the call may go to the user's patch, or to an override that takes it."""
    above, _, name = value.path.rpartition(".")
    holder = value.owner or release.api.resolve(above).symbol
    if callee.mixed or _patched(holder, name, question, release, codebase) == "surely":
        return True
    if callee.exact:
        return False
    overrides = release.subclasses_with(callee.owner, callee.symbol.name) if callee.owner else []
    return callee.symbol.name in codebase.subclass_members or any(
        not any(map(_is_breaking, _call_faults(callee._replace(symbol=other), question, release)))
        for other in overrides
        if not other.raises
    )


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


def _problems_and_doubts(faults: list[Fault], path: str) -> tuple[list[Problem], list[Problem]]:
    problems: list[Problem] = []
    doubts: list[Problem] = []
    for fault in faults:
        is_doubt = KINDS[fault.kind].needs_contrast or not (
            fault.certain or fault.kind == "deprecated"
        )
        (doubts if is_doubt else problems).append(_problem_of(fault, path))
    return problems, doubts


def _is_breaking(fault: Fault) -> bool:
    return fault.certain and KINDS[fault.kind].severity == "breaking"


def _problem_of(fault: Fault, path: str) -> Problem:
    path = path.removesuffix(".__init__")
    if fault.kind.endswith("-keyword"):
        brief = f"lacks {code(f'{short_name(path)}({fault.parameter}=)')}"
    else:
        brief = KINDS[fault.kind].brief.format(code(local_name(path)))
    return Problem(
        fault.kind,
        "breaking" if _is_breaking(fault) else "risky",
        path,
        f"{code(path)} {fault.message}",
        brief,
        fault.parameter,
        fault.hints,
        positional=fault.positional,
    )
