"""A name that is still there, but must be used in another way."""

import re
from collections.abc import Iterator

from ...symbols import FUNCTION_KINDS, VALUE_KINDS
from ..models import Hit, rule
from ..subjects import Pair

AWAITABLE = re.compile(r"Awaitable|Coroutine|Future|Task\b|Deferred")
ASYNC_ITERABLE = re.compile(r"Async(Iter|Gen|Stream)")
ASYNC_STYLES = ("coroutine", "async-generator", "async-context-manager")
USAGE = {
    "coroutine": "`await`",
    "generator": "`for`",
    "async-generator": "`async for`",
    "context-manager": "`with`",
    "async-context-manager": "`async with`",
}


def _styles(pair: Pair) -> tuple[str, str] | None:
    """How each side's result is used, where both are functions and that differs."""
    old, new = pair.old.call, pair.new.call
    are_functions = pair.old.kind in FUNCTION_KINDS and pair.new.kind in FUNCTION_KINDS
    return (old, new) if are_functions and old != new and "unknown" not in (old, new) else None


@rule(Pair, "breaking", "changes the kind of {names}")
def kind_changed(pair: Pair) -> Iterator[Hit]:
    """A method became a property, a class a function, or the like, so that old uses fail."""
    old, new = pair.old, pair.new
    if old.kind == new.kind:
        return
    if old.kind in FUNCTION_KINDS:
        needs_instance = old.kind in ("classmethod", "staticmethod") and new.kind == "method"
        uncallable = new.kind in (*VALUE_KINDS, "module") and not new.callable
        breaks = needs_instance or uncallable
        # What an instance is given, or a property returns, may be a function.
        doubt = new.kind == "instance-attribute" or "Callable" in (new.annotation or "")
    elif old.kind in VALUE_KINDS:
        breaks = (
            new.kind in FUNCTION_KINDS
            and not old.callable
            and "Callable" not in (old.annotation or "")
        )
        breaks = breaks or old.kind == "enum-member"
        doubt = (
            old.kind == "instance-attribute" and not old.annotation and not old.default
        ) or old.value == "None"
    else:
        breaks, doubt = True, new.kind == "attribute" and (new.callable or old.kind == "module")
    if breaks:
        yield Hit(
            f"was {_a(old.kind)}, and is now {_a(new.kind)}",
            None,
            old.kind,
            new.kind,
            doubt=bool(doubt),
        )


def _a(kind: str) -> str:
    return f"{'an' if kind[0] in 'aei' else 'a'} {kind.replace('-', ' ')}"


@rule(Pair, "breaking", "makes {names} async")
def became_async(pair: Pair) -> Iterator[Hit]:
    """A function must now be awaited, or iterated or entered asynchronously."""
    old, new = _styles(pair) or ("plain", "plain")
    if (
        old not in ASYNC_STYLES
        and new in ASYNC_STYLES
        and not _gives_same(pair, new, was_plain=True)
    ):
        yield Hit(f"now needs {USAGE[new]}", doubt=pair.old.returns_awaitable)


@rule(Pair, "breaking", "makes {names} synchronous")
def became_sync(pair: Pair) -> Iterator[Hit]:
    """A function can no longer be awaited. One that returns an awaitable still can."""
    old, new = _styles(pair) or ("plain", "plain")
    if (
        old in ASYNC_STYLES
        and new not in ASYNC_STYLES
        and not _gives_same(pair, old, was_plain=False)
    ):
        may_work = pair.new.returns_awaitable or (new == "plain" and old != "coroutine")
        yield Hit(f"no longer works with {USAGE[old]}", doubt=may_work)


def _gives_same(pair: Pair, style: str, was_plain: bool) -> bool:
    """Whether the side that is a plain `def` returns what the `async def` side gives."""
    plain, api = (pair.old, pair.upgrade.old) if was_plain else (pair.new, pair.upgrade.new)
    pattern, method = {
        "coroutine": (AWAITABLE, "__await__"),
        "async-generator": (ASYNC_ITERABLE, "__aiter__"),
        "async-context-manager": (re.compile("AsyncContextManager"), "__aenter__"),
    }[style]
    result = api.symbols.get(plain.instance_of or "")
    supports = result is not None and api.attribute(result, method).presence == "present"
    return plain.call == "plain" and (supports or bool(pattern.search(plain.annotation or "")))


@rule(Pair, "breaking", "changes how {names} is consumed")
def result_protocol_changed(pair: Pair) -> Iterator[Hit]:
    """A coroutine became an async generator, a generator a context manager, or the like."""
    styles = _styles(pair)
    if (
        styles
        and "plain" not in styles
        and (styles[0] in ASYNC_STYLES) == (styles[1] in ASYNC_STYLES)
    ):
        yield Hit(f"now needs {USAGE[styles[1]]} instead of {USAGE[styles[0]]}")


@rule(Pair, "breaking", "makes {names} only raise")
def only_raises(pair: Pair) -> Iterator[Hit]:
    """A function or property now does nothing but raise. Unless its error says that it was
    removed, this is only risky, since raising may be its job."""
    if pair.new.raises and not pair.old.raises and pair.upgrade.same_format:
        yield Hit(f"now only raises {pair.new.raises}", doubt=not pair.new.says_removed)


@rule(Pair, "breaking", "makes {names} read-only")
def became_read_only(pair: Pair) -> Iterator[Hit]:
    """A property lost its setter. For a plain attribute, which few assign to, it is only risky."""
    if pair.new.read_only and not pair.old.read_only and pair.old.kind in VALUE_KINDS:
        had_setter = pair.old.kind == "property" and pair.old.status == "verified"
        yield Hit("can no longer be assigned to", doubt=not had_setter)
