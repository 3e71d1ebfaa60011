"""Decide whether a replacement does what the old name did, for the uses that an edit reaches."""

import ast
import contextlib
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import partial
from itertools import zip_longest
from typing import NamedTuple

from reconcile.api import Api
from reconcile.keywords import treatment_of
from reconcile.symbols import FUNCTION_KINDS, VALUE_KINDS, Parameter, Symbol

from ...support.words import code
from ..evidence.places import Located, locate
from ..evidence.proofs import (
    CONSTRUCTORS,
    MOST_OF_A_MODULE,
    has_another_default,
    has_same_signature,
    offered_names,
    only_base,
)
from .files import ReleaseCode, is_same_definition
from .steps import Doubt, Repair, Step
from .tracing import NoCode, Tracer
from .values import NOT_FOLLOWED, Given, Global, Instance, Lazy, Value, literal_of

Sources = Callable[[Api], ReleaseCode]
Reading = Callable[[Tracer], Value]
MOST_CASES = 12
FEWEST_MEMBERS = 8


class Call(NamedTuple):
    """What one of the user's calls passes. An argument is a literal, or else a `Given`."""

    given: tuple[Value, ...] = ()
    named: tuple[tuple[str, Value], ...] = ()
    is_discarded: bool = False
    is_spread: bool = False
    """`*` or `**` may add any other argument."""
    may_fail: bool = False
    """It is not known to be made, so it is no harm if the new name refuses it outright."""

    def renamed(self, old: str, new: str) -> "Call":
        """The call with another name for a keyword."""
        return self._replace(named=tuple((new if k == old else k, v) for k, v in self.named))


class Uses(NamedTuple):
    """What the user's code does with the old name."""

    calls: tuple[Call, ...] = ()
    escapes: bool = False
    """It is handed on, so anything may be done with it."""
    is_shared: bool = False
    """It is inherited from, or other files may take it."""
    is_inspected: bool = False
    """An attribute of it is read."""
    words: Collection[str] = ()
    """The words of the file, among which are the names that it takes from a module."""


def check_repair(
    repair: Repair, new: str, uses: Uses, baseline: Api | None, sources: Sources
) -> None:
    """Raise a `Doubt` unless each use does what it did, with that spelling of the replacement."""
    if repair.is_tried:
        return
    if repair.doubt:
        raise Doubt(repair.doubt)
    try:
        if repair.parameter:
            _check_keyword(repair.steps, uses.calls, sources)
        elif repair.steps:
            _check_name(repair.steps, new, repair.home, uses, baseline, sources)
    except RecursionError:
        raise Doubt("the package's code for it is nested too deeply to follow") from None


def binds(call: Call, path: str, api: Api) -> bool | None:
    """Whether a release takes a call; None if its signature does not tell."""
    symbol, owner = _symbol(path, api), _symbol(path.rpartition(".")[0], api)
    if symbol is None or symbol.parameters is None:
        return None
    slots = [parameter for parameter in symbol.parameters if parameter.positional]
    takes_more = any(parameter.kind == "var_positional" for parameter in symbol.parameters)
    keywords = {keyword for keyword, _ in call.named}
    treatments = {treatment_of(keyword, symbol, api, owner) for keyword in keywords}
    is_short = not call.is_spread and any(p.required for p in _omitted(call, symbol))
    is_long = len(call.given) > len(slots) and not takes_more
    is_twice = any(keywords.intersection(p.keywords) for p in slots[: len(call.given)])
    if treatments & {"refused", "dropped"} or is_twice or len(keywords) < len(call.named):
        return False
    if is_short or is_long:
        return None if symbol.loose else False
    return None if "unknown" in treatments else True


def _symbol(path: str, api: Api | None) -> Symbol | None:
    found = locate(path, api) if api and path else None
    return found and found.symbol


def _omitted(call: Call, symbol: Symbol) -> list[Parameter]:
    parameters = [parameter for parameter in symbol.parameters or () if not parameter.variadic]
    given = [parameter for parameter in parameters if parameter.positional][: len(call.given)]
    named = dict(call.named).keys()
    return [p for p in parameters if p not in given and named.isdisjoint(p.keywords)]


def _where(symbol: Symbol | None, api: Api) -> str:
    release = f"{api.package.name} {api.package.version}"
    return f"{symbol.file}:{symbol.line} of {release}" if symbol and symbol.line else release


# Names


def _check_name(
    steps: Sequence[Step],
    new: str,
    home: Api | None,
    uses: Uses,
    baseline: Api | None,
    sources: Sources,
) -> None:
    first = _symbol(steps[0].old, steps[0].before)
    if first and first.kind == "module":
        for name in sorted(offered_names(first, steps[0].before).keys() & set(uses.words)):
            inner = [s._replace(old=f"{s.old}.{name}", new=f"{s.new}.{name}") for s in steps]
            if home is None or locate(f"{new}.{name}", home):  # else its use is reported
                _check_name(inner, f"{new}.{name}", home, Uses(is_shared=True), baseline, sources)
        return
    last = _symbol(new, home)
    calls = [call for call in uses.calls if not call.is_spread]
    is_open = uses.escapes or len(calls) < len(uses.calls)
    is_unseen = is_open or uses.is_shared or not calls
    likely = _likely_calls(first, last, may_fail=not is_open) if is_unseen else []
    calls += likely
    # Between the steps, each name may have changed under its own spelling.
    earlier, is_same = _symbol(steps[0].old, baseline), True
    for step in steps:
        old = _symbol(step.old, step.before)
        _check_drift(earlier, old, calls, step.before, is_strict=step is not steps[0])
        needed = [call for call in calls if _needs(call, step.new, step.after)]
        is_same &= _check_step(step, uses, needed, sources)
        earlier = _symbol(step.new, step.after) or old
    if home:
        _check_drift(earlier, last, calls, home, is_strict=True)
        if not is_same and any(not c.may_fail and binds(c, new, home) is False for c in likely):
            raise Doubt(f"not all its calls can be seen, and {code(new)} takes other arguments")


def _needs(call: Call, path: str, api: Api) -> bool:
    """False for a call that may never be made, and that would be refused outright."""
    return not call.may_fail or binds(call, path, api) is not False


def _likely_calls(old: Symbol | None, new: Symbol | None, may_fail: bool) -> list[Call]:
    """Calls that stand for all: the least that it needs, and more by position and by keyword."""
    signatures = (symbol.parameters for symbol in (old, new) if symbol and symbol.parameters)
    parameters = next((ps for ps in signatures if not all(p.variadic for p in ps)), None)
    if parameters is None:
        is_bare = old is not None and old.parameters == ()
        return [Call()] if is_bare else [Call((Given("0"), Given("1")), (("other", Given("2")),))]
    slots = tuple(Given(p.name) for p in parameters if p.positional)
    least = sum(p.required and p.positional for p in parameters)
    named = [(p, (p.name, Given(p.name))) for p in parameters if p.keywords]
    needed = tuple(pair for p, pair in named if p.required and not p.positional)
    calls = [Call(slots[:count], needed) for count in range(least, len(slots) + 1)]
    unnamed = tuple(Given(p.name) for p in parameters if p.kind == "positional_only")
    calls.append(Call(unnamed, tuple(pair for _, pair in named), may_fail=may_fail))
    kinds = {parameter.kind for parameter in parameters}
    calls += [Call((*slots, Given("*")), needed)] * ("var_positional" in kinds)
    calls += [Call(slots, (*needed, ("other", Given("**"))))] * ("var_keyword" in kinds)
    return calls


def _check_drift(
    was: Symbol | None, now: Symbol | None, calls: Sequence[Call], api: Api, is_strict: bool
) -> None:
    """One thing in two releases must keep its value, its way of being called, and the defaults
    that the calls rely on. A shim's own sentinels are no change, unless it `is_strict`."""
    if was is None or now is None:
        return
    name, version = code(now.path), api.package.version
    if was.kind in VALUE_KINDS and was.value and now.value and was.value != now.value:
        raise Doubt(f"{name} is {code(now.value)} in {version}, where you had {code(was.value)}")
    styles = {was.call, now.call} - {"unknown"}
    is_called = {symbol.kind in FUNCTION_KINDS for symbol in (was, now) if not symbol.callable}
    if is_strict and (
        len(styles) > 1 or (len(is_called) > 1 and "class" not in (was.kind, now.kind))
    ):
        raise Doubt(f"{name} is not called in {version} as it was")
    slots = ([p for p in symbol.parameters or () if p.positional] for symbol in (was, now))
    by_position = {one.name: other for one, other in zip_longest(*slots) if one}
    by_name = {parameter.name: parameter for parameter in now.parameters or ()}
    for parameter in (p for call in calls for p in _omitted(call, was)):
        other = by_name.get(parameter.name) or by_position.get(parameter.name)
        is_telling = other and (is_strict or (parameter.value and other.value))
        if other and is_telling and has_another_default(parameter, other):
            raise Doubt(
                f"the default of {code(other.name)} in {name} is {code(_default(other))} in "
                f"{version}, where you had {code(_default(parameter))}"
            )


def _default(parameter: Parameter) -> str:
    return parameter.value or parameter.default or ""


def _check_step(step: Step, uses: Uses, calls: Sequence[Call], sources: Sources) -> bool:
    """Raise a `Doubt` unless the step holds. Say whether the two names are one thing."""
    before, after = sources(step.before), sources(step.after)
    old, new = locate(step.old, step.before), locate(step.new, step.after)
    if old is None or new is None:
        raise Doubt(f"{code(step.new)} could not be compared with {code(step.old)}")
    _check_overrides(step)
    is_one_release = step.before is step.after
    if step.is_same_object or (
        is_one_release and (old.symbol or old.path) == (new.symbol or new.path)
    ):
        return True
    if not is_one_release and old.symbol and new.symbol:
        # Within one release, two definitions are two things however alike, as exceptions are.
        if is_same_definition(old.symbol, before, new.symbol, after):
            return True
        if _is_a_moved_class(old.symbol, new.symbol, step):
            _check_drift(old.symbol, new.symbol, calls, step.after, is_strict=True)
            had, has = step.before.members(old.symbol), step.after.members(new.symbol)
            for name in sorted(had.keys() & has.keys() & set(uses.words)):
                _check_drift(had[name], has[name], [Call()], step.after, is_strict=True)
            return True
    with contextlib.suppress(NoCode):
        if old.symbol and is_one_release and _hands_on(old.symbol, new, step, uses, calls, before):
            return False
        is_foreign = step.before.root_of(new.path) is None
        if (
            old.symbol
            and is_foreign
            and not uses.escapes
            and _extends(old.symbol, new, calls, before)
        ):
            return False
        if old.symbol is None or _has_code(old.symbol, before):
            claim = (
                "is not seen to do just what {} does"
                if is_one_release
                else "has other code than {}"
            )
            raise Doubt(
                f"{code(step.old)} {claim.format(code(step.new))}. "
                f"Compare {_where(old.symbol, step.before)} with {_where(new.symbol, step.after)}"
            )
    if step.is_said and old.symbol and new.symbol and has_same_signature(old.symbol, new.symbol):
        return False
    raise Doubt(f"nothing shows that {code(step.new)} does just what {code(step.old)} did")


def _is_a_moved_class(old: Symbol, new: Symbol, step: Step) -> bool:
    """A large class is edited in most releases, so it is known by its name and its members."""
    if old.name != new.name or {old.kind, new.kind} != {"class"}:
        return False
    had = {name for name in old.members if name[0] != "_"}
    kept = had & step.after.members(new).keys()
    return len(kept) >= max(FEWEST_MEMBERS, MOST_OF_A_MODULE * len(had))


def _has_code(symbol: Symbol, source: ReleaseCode) -> bool:
    """False only for what is compiled. What is made at run time has code, if none that is found."""
    module = source.api.symbols.get(symbol.defined_in or symbol.parent)
    is_compiled = symbol.reason == "compiled" or (module and module.reason == "compiled")
    return not is_compiled or source.definition(symbol) is not None


def _check_overrides(step: Step) -> None:
    """The object may be of a subclass in the package, in which the names are not alike."""
    api, (holder, _, old), new = step.before, step.old.rpartition("."), step.new.rpartition(".")[2]
    cls, symbol = _symbol(holder, api), _symbol(step.old, api)
    if cls is None or cls.kind != "class" or symbol is None:
        return
    # A method that calls the new one on `self` reaches its overrides, as an alias does not.
    is_virtual = symbol.delegation and symbol.delegation.target == f"self.{new}"
    for name in (old,) if is_virtual else (old, new):
        for key in api.keys_by_name.get(name, ()):
            subclass = api.symbols.get(key.rpartition(".")[0])
            if subclass is None or cls.key not in subclass.ancestors:
                continue
            one, other = (api.members(subclass).get(each) for each in (old, new))
            is_alias = (
                one and other and one.line and (one.file, one.line) == (other.file, other.line)
            )
            if not is_alias:
                raise Doubt(f"{code(subclass.path)} overrides {code(name)}")


def _hands_on(
    old: Symbol, new: Located, step: Step, uses: Uses, calls: Sequence[Call], source: ReleaseCode
) -> bool:
    """Whether each call of the old name has the trace that it would have with the new one."""
    if old.kind == "class":
        return not uses.escapes and _adds_nothing(old, new, calls, source)
    if old.kind in VALUE_KINDS and not old.callable:
        return _agree(source, new.symbol, None, _reading(step.old), _reading(step.new))
    if uses.is_inspected:
        return False
    if old.delegation and old.reason == "bound-by-name":
        return True  # a loop made it, and the running release showed a wrapper that only warns
    return all(
        _agree(source, new.symbol, call, _reading(step.old), _reading(step.new)) for call in calls
    )


def _is_plain_subclass(old: Symbol, new: Located, source: ReleaseCode) -> bool:
    """Whether a class has the new one for its only base, and at most a constructor of its own."""
    definition, base = source.definition(old), locate(only_base(old, source.api) or "", source.api)
    node = definition.statements[-1] if definition else None
    if not isinstance(node, ast.ClassDef) or node.decorator_list or node.keywords or base is None:
        return False
    return base.symbol == new.symbol if base.symbol else base.path == new.path


def _extends(old: Symbol, new: Located, calls: Sequence[Call], source: ReleaseCode) -> bool:
    """As `_adds_nothing`, for a base in another package, whose signature stands for its code."""
    if not (_is_plain_subclass(old, new, source) and set(old.members) <= set(CONSTRUCTORS)):
        return False

    def trace(name: str, after: str, call: Call) -> list[str]:
        cls = (Instance(old),) if name == "__new__" else ()  # which `super()` then goes by
        call = call._replace(given=(*cls, *call.given), is_discarded=not cls)
        read = partial(Tracer.attribute, base=Instance(old, after), name=name)
        return _trace(Tracer(source), read, call)

    return all(
        any(trace(name, "", call) == trace(name, old.key, same) for same in _spellings(call, new))
        for name in old.members
        for call in calls
    )


def _spellings(call: Call, callee: Located) -> Iterator[Call]:
    """The call, and the same call with the callee's defaults written out, by position or name."""
    yield call
    parameters = (callee.symbol.parameters if callee.symbol else None) or ()
    named = dict(call.named)
    rest = parameters[len(call.given) :]
    values = [named.pop(p.name) if p.name in named else literal_of(p.value) for p in rest]
    is_plain = all(parameter.kind == "positional_or_keyword" for parameter in parameters)
    if is_plain and not named and all(value is not NOT_FOLLOWED for value in values):
        values, names = [*call.given, *values], [parameter.name for parameter in parameters]
        for count in range(len(names) + 1) if len(values) == len(names) else ():
            yield Call(
                tuple(values[:count]), tuple(zip(names[count:], values[count:], strict=True))
            )


def _adds_nothing(old: Symbol, new: Located, calls: Sequence[Call], source: ReleaseCode) -> bool:
    """Whether a class has the new one for its base, and only hands its arguments on to that."""
    if not _is_plain_subclass(old, new, source):
        return False
    for name in old.members:
        inherited = source.api.members(new.symbol).get(name) if new.symbol else None
        for call in calls if name in CONSTRUCTORS else [Call()]:
            if not _agree(
                source,
                inherited,
                call._replace(is_discarded=name != "__new__"),
                partial(Tracer.attribute, base=Instance(old), name=name),
                partial(Tracer.attribute, base=Instance(old, old.key), name=name),
            ):
                return False
    return True


def _reading(path: str) -> Reading:
    """How the user's code comes by a name: a member is read from an instance."""

    def read(tracer: Tracer) -> Value:
        holder, _, name = path.rpartition(".")
        api = tracer.code.api
        owner, found = _symbol(holder, api), locate(path, api) or Located(path)
        if owner is None or owner.kind != "class":
            return tracer.at(found)
        is_constant = found.symbol and found.symbol.kind == "enum-member"
        return tracer.attribute(Global(owner.key, owner) if is_constant else Instance(owner), name)

    return read


def _trace(tracer: Tracer, read: Reading, call: Call | None) -> list[str]:
    value = read(tracer)
    value = tracer.call(value, call.given, dict(call.named)) if call else value
    # A coroutine or generator that is thrown away does nothing, so it is no mere result.
    is_idle = call and call.is_discarded and not isinstance(value, Lazy)
    return [*tracer.events, "" if is_idle else tracer.text(value)]


def _agree(
    source: ReleaseCode, stop: Symbol | None, call: Call | None, old: Reading, new: Reading
) -> bool:
    """If the old name never reaches the new one, the two may still run the same code."""
    tracer = Tracer(source, stop)
    trace = _trace(tracer, old, call)
    return trace == _trace(Tracer(source, stop if tracer.has_stopped else None), new, call)


# Keywords


def _check_keyword(steps: Sequence[Step], calls: Sequence[Call], sources: Sources) -> None:
    for call in calls:
        if call.is_spread:
            raise Doubt("the call has `*` or `**`, which may pass the new keyword too")
        for step in steps:
            old, new = step.keywords or ("", "")
            try:
                _check_renaming(step, call, sources)
            except NoCode:
                if not step.is_said:
                    raise Doubt(
                        f"nothing shows that {code(new)} means just what {code(old)} did"
                    ) from None
            call = call.renamed(old, new)


def _check_renaming(step: Step, call: Call, sources: Sources) -> None:
    (old, new), before, after = step.keywords or ("", ""), sources(step.before), sources(step.after)
    callee = _symbol(step.old, step.before)
    body = step.before.symbols.get(callee.constructor or "", callee) if callee else None
    if body and not _has_code(body, before):
        raise NoCode
    sentinels: list[Value] = []
    for value in _cases(dict(call.named).get(old), sentinels):
        tried = call._replace(named=tuple((k, value if k == old else v) for k, v in call.named))
        first, second = (Tracer(source, keywords=(old, new)) for source in (before, after))
        if _trace(first, _reading(step.old), tried) != _trace(
            second, _reading(step.new), tried.renamed(old, new)
        ):
            shown = "" if isinstance(value, Given) else getattr(value, "path", repr(value))
            raise Doubt(
                f"{code(f'{old}={shown}')} is not seen to do just what {code(f'{new}={shown}')} "
                f"does. See {_where(body, step.before)}"
            )
        sentinels += (*first.sentinels, *second.sentinels)


def _cases(value: Value, sentinels: list[Value]) -> Iterator[Value]:
    """All that an argument may be: true, false, or one of the values that the code tests it for."""
    if not isinstance(value, Given) or value.truth is not None:
        yield value
        return
    yield from (Given(value.name, truth) for truth in (True, False))
    tried: list[str] = []
    for sentinel in sentinels:  # which grows as the cases are traced
        if repr(sentinel) not in tried and len(tried) < MOST_CASES:
            tried.append(repr(sentinel))
            yield sentinel
