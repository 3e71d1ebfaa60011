"""Whether a value is used as its kind allows: awaited, iterated, entered or assigned to."""

from collections.abc import Iterator

from reconcile.changes.rules.kinds import USAGE
from reconcile.symbols import FUNCTION_KINDS, Symbol

from ..flow.codebase import Codebase
from ..flow.facts import Usage
from ..hints import Remark
from .arguments import Fault
from .guards import GuardedEvaluator
from .values import Value

# How each kind of result can be used, besides being passed on.
FITTING: dict[str, tuple[Usage, ...]] = {
    "coroutine": ("awaited",),
    "async-generator": ("async-iterated", "discarded", "consumed"),
    "generator": ("iterated", "discarded", "consumed"),
    "context-manager": ("entered", "discarded", "consumed"),
    "async-context-manager": ("async-entered", "discarded", "consumed"),
}
SURELY_PLAIN = frozenset(
    {"None", "str", "int", "float", "bool", "bytes", "list", "dict", "set", "tuple"}
)


def may_be_in_a_subclass(
    cls: Symbol, name: str, release: GuardedEvaluator, codebase: Codebase
) -> bool:
    """Whether a subclass of the user's, or one of the release's own, has such a member."""
    return name in codebase.subclass_members or bool(release.subclasses_with(cls, name))


def is_read_only(value: Value, release: GuardedEvaluator, codebase: Codebase) -> bool:
    """Whether it is an instance's property with no setter, for which nothing else may step in."""
    symbol, owner = value.symbol, value.owner
    if not (owner and value.on_instance and symbol.read_only) or value.mixed:
        return False
    may_be_overridden = not value.exact and may_be_in_a_subclass(
        owner, symbol.name, release, codebase
    )
    return not may_be_overridden and "__setattr__" not in release.api.members(owner)


def usage_faults(symbol: Symbol, usage: Usage) -> Iterator[Fault]:
    """What is wrong with using a function's result in that way."""
    if symbol.kind not in FUNCTION_KINDS:
        return
    if symbol.call == "plain" and usage == "awaited" and not symbol.returns_awaitable:
        returned = (symbol.annotation or "None").partition("[")[0].partition(" ")[0]
        if returned.lower() in SURELY_PLAIN or returned == "None":
            yield Fault(
                "needless-await",
                None,
                "is not async, so its result cannot be awaited",
                True,
                (Remark("Drop the `await`."),),
            )
    elif symbol.call in FITTING and usage not in (*FITTING[symbol.call], "passed"):
        is_coroutine = symbol.call == "coroutine"
        message = (
            "is async, and the call is not awaited"
            if is_coroutine
            else f"has to be used with {USAGE[symbol.call]}"
        )
        yield Fault(
            "missing-await" if is_coroutine else "wrong-protocol",
            None,
            message,
            True,
            (Remark("Add `await`."),) if is_coroutine else (),
        )
