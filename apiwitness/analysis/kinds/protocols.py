"""A call's result is awaited, iterated or entered in a way that does not suit it."""

import re
from collections.abc import Iterator

from reconcile.changes.rules.kinds import USAGE
from reconcile.symbols import FUNCTION_KINDS

from ...support.installed import PYTHON
from ..flow.recording import Usage
from ..hints import Remark
from .kind import TYPE_ERROR, Fault, Use, kind

# The statement that each kind of result is made for.
FITTING: dict[str, Usage] = {
    "async-generator": "async-iterated",
    "generator": "iterated",
    "context-manager": "entered",
    "async-context-manager": "async-entered",
}
INNERMOST_BRACKETS = re.compile(r"\[[^][]*\]")
NEVER_AWAITABLE = frozenset(
    {"none", "str", "int", "float", "bool", "bytes", "list", "dict", "set", "tuple"}
)


@kind("breaking", on="call")
def missing_await(use: Use) -> Iterator[Fault]:
    """A function is async, and the call is not awaited."""
    if _call_style(use) == "coroutine" and use.usage not in ("awaited", "passed"):
        yield Fault("is async, and the call is not awaited", hints=(Remark("Add `await`."),))


@kind("breaking", on="call", raises=TYPE_ERROR, needs_contrast=True)
def needless_await(use: Use) -> Iterator[Fault]:
    """A call is awaited, and the function is not async."""
    # The standard library has no annotation that tells a future from a plain result.
    if use.usage != "awaited" or use.api.package.name == PYTHON or use.symbol.returns_awaitable:
        return
    if _call_style(use) == "plain" and _is_never_awaitable(use.symbol.annotation or "None"):
        hints = (Remark("Drop the `await`."),)
        yield Fault("is not async, so its result cannot be awaited", hints=hints)


@kind("breaking", on="call", raises=("TypeError", "AttributeError"))
def wrong_protocol(use: Use) -> Iterator[Fault]:
    """A value is entered, iterated or awaited in a way that it does not support."""
    fitting = FITTING.get(_call_style(use))
    if fitting and use.usage not in (fitting, "discarded", "consumed", "passed"):
        yield Fault(f"has to be used with {USAGE[use.symbol.call]}")


def _is_never_awaitable(annotation: str) -> bool:
    """Of a union, that must hold for every member."""
    while (shorter := INNERMOST_BRACKETS.sub("", annotation)) != annotation:
        annotation = shorter
    return all(member.strip().lower() in NEVER_AWAITABLE for member in annotation.split("|"))


def _call_style(use: Use) -> str:
    return use.symbol.call if use.symbol.kind in FUNCTION_KINDS else ""
