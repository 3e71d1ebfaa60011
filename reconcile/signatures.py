"""Write a symbol's signature as Python would."""

from collections.abc import Sequence

from .symbols import FUNCTION_KINDS, Parameter, Symbol

STARS = {"var_positional": "*", "var_keyword": "**"}


def spell_parameters(parameters: Sequence[Parameter], annotated: bool = False) -> list[str]:
    """Each part of a parameter list, with `/` and `*` where they belong."""
    parts: list[str] = []
    previous = None
    for parameter in parameters:
        if previous == "positional_only" and parameter.kind != previous:
            parts.append("/")
        if parameter.kind == "keyword_only" and previous not in ("keyword_only", "var_positional"):
            parts.append("*")
        annotation = f": {parameter.annotation}" if annotated and parameter.annotation else ""
        text = STARS.get(parameter.kind, "") + parameter.name + annotation
        if not parameter.required and not parameter.variadic:
            text += (" = " if annotation else "=") + (parameter.default or parameter.value or "...")
        parts.append(text)
        previous = parameter.kind
    return [*parts, "/"] if previous == "positional_only" else parts


def spell_signature(symbol: Symbol, annotated: bool = False) -> str:
    """`async reply(msg, *, stream=False)`, or `max_iters: int = 50` for a value."""
    annotation = symbol.annotation if annotated else None
    if symbol.kind not in FUNCTION_KINDS and symbol.kind != "class":
        value = symbol.default or symbol.value
        return (
            symbol.name
            + (f": {annotation}" if annotation else "")
            + (f" = {value}" if value else "")
        )
    known = symbol.parameters is not None
    inside = ", ".join(spell_parameters(symbol.parameters or (), annotated)) if known else "..."
    prefix = "async " if symbol.call in ("coroutine", "async-generator") else ""
    return f"{prefix}{symbol.name}({inside})" + (f" -> {annotation}" if annotation else "")
