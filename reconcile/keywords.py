"""Follow a keyword argument through `**kwargs`, as far as the source shows."""

from collections.abc import Iterator
from typing import Literal

from .api import Api
from .symbols import Forward, Symbol

Treatment = Literal[
    "taken",  # some parameter or statement takes it by name
    "refused",  # the call raises
    "dropped",  # a model ignores it without a word
    "unknown",
]
DEEPEST = 12
OBJECT = "builtins.object"


def treatment_of(keyword: str, callee: Symbol, api: Api, owner: Symbol | None = None) -> Treatment:
    """What a call does with a keyword.

    `owner` is the class that a method is called through, which decides where `super()` leads.
    """
    return _follow(
        keyword, callee, api, owner if owner and owner.kind == "class" else None, DEEPEST
    )


def reads_by_name(keyword: str, callee: Symbol, api: Api) -> bool:
    """Whether its own code picks the keyword out of `**kwargs`."""
    body, _ = _body(callee, api, None)
    return bool(body and body.keyword_use and keyword in body.keyword_use.reads)


def moves_of(callee: Symbol, api: Api) -> dict[str, str]:
    """Each keyword that its own code only hands to another parameter, as after a renaming."""
    body, _ = _body(callee, api, None)
    return body.keyword_moves if body else {}


def bodies_of(callee: Symbol, api: Api, owner: Symbol | None = None) -> list[Symbol]:
    """The callee, its constructor if it is a class, and all that its `**kwargs` is handed to."""
    found: dict[str, Symbol] = {}
    waiting = [(callee, owner if owner and owner.kind == "class" else None)]
    for symbol, receiver in waiting:
        if symbol.key in found or len(found) > 2 * DEEPEST:
            continue
        body, receiver = _body(symbol, api, receiver)
        found |= {one.key: one for one in (symbol, body) if one}
        targets = _targets(body, api, receiver) if body else ()
        waiting += ((target, receiver) for _, target in targets if isinstance(target, Symbol))
    return list(found.values())


def _follow(keyword: str, callee: Symbol, api: Api, owner: Symbol | None, depth: int) -> Treatment:
    if callee.parameters is None or callee.status == "unverified" or depth == 0:
        return "refused" if callee.kind in ("module", "enum-member") else "unknown"
    if any(keyword in parameter.keywords for parameter in callee.parameters):
        return "taken"
    if not any(parameter.kind == "var_keyword" for parameter in callee.parameters):
        if callee.loose:
            return "unknown"
        return "dropped" if callee.unknown_keywords == "ignore" else "refused"
    body, owner = _body(callee, api, owner)
    if body is None or body.keyword_use is None:
        return "unknown"
    if keyword in body.keyword_use.reads:
        return "taken"
    results = [
        (
            forward,
            _follow(keyword, target, api, owner, depth - 1)
            if isinstance(target, Symbol)
            else target,
        )
        for forward, target in _targets(body, api, owner)
    ]
    if not callee.loose and not body.keyword_use.opaque:
        for forward, treatment in results:
            if forward.always and treatment in ("refused", "dropped"):
                return treatment
    return "taken" if any(treatment == "taken" for _, treatment in results) else "unknown"


def _body(callee: Symbol, api: Api, owner: Symbol | None) -> tuple[Symbol | None, Symbol | None]:
    """The function that runs, and the class that it runs for."""
    if callee.kind == "class":
        return api.symbols.get(callee.constructor or ""), callee
    home = api.symbols.get(callee.parent)
    fits = owner is not None and callee.parent in (owner.key, *owner.ancestors)
    return callee, owner if fits else home if home and home.kind == "class" else None


def _targets(
    body: Symbol, api: Api, owner: Symbol | None
) -> Iterator[tuple[Forward, Symbol | Treatment]]:
    for forward in body.keyword_use.forwards if body.keyword_use else ():
        target: Symbol | Treatment | None = None
        if forward.symbol:
            target = api.symbols.get(forward.symbol)
        elif owner and forward.own_method:
            target = api.attribute(owner, forward.own_method).symbol
        elif owner and forward.super_method:
            target = _next_in_line(forward.super_method, body.parent, owner, api)
        yield forward, target or "unknown"


def _next_in_line(method: str, after: str, owner: Symbol, api: Api) -> Symbol | Treatment:
    order = (owner.key, *owner.ancestors)
    for key in order[order.index(after) + 1 :] if after in order else ():
        if key == OBJECT:
            return "refused" if method == "__init__" else "unknown"
        if key in ("abc.ABC", "typing.Generic") and method == "__init__":
            continue
        if key not in api.symbols:
            return "unknown"
        if f"{key}.{method}" in api.symbols:
            return api.symbols[f"{key}.{method}"]
    return "unknown"
