"""Whether a call's result is used as its kind must be: awaited, iterated or entered."""

from collections.abc import Iterator

from reconcile.changes.rules.kinds import USAGE
from reconcile.symbols import FUNCTION_KINDS, Symbol

from ...findings.hints import Remark
from ..flow.facts import Usage
from .arguments import Fault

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
