"""Recognise a body that does nothing but raise."""

import ast

from .syntax import OMITTED, dotted, last_name, string_of

# These mark what a subclass must supply, or end an iteration or the program as is intended.
ORDINARY = frozenset(
    {"NotImplementedError", "NotImplemented", "StopIteration", "StopAsyncIteration", "SystemExit"}
)
PREPARATIONS = (ast.Expr, ast.Assign, ast.Import, ast.ImportFrom)
LONGEST_MESSAGE = 400


def only_raises(body: list[ast.stmt]) -> str | None:
    """The error, as `Type: message`, with which a function's body always ends."""
    *before, last = body
    if not isinstance(last, ast.Raise) or not all(isinstance(s, PREPARATIONS) for s in before):
        return None
    kind = last_name(last.exc)
    if not kind[:1].isupper() or kind in ORDINARY:
        return None
    argument = next(iter(getattr(last.exc, "args", ())), None)
    variables = {dotted(s.targets[0]): s.value for s in before if isinstance(s, ast.Assign)}
    message = variables.get(dotted(argument) or "", argument)
    parts = message.values if isinstance(message, ast.JoinedStr) else [message]
    text = " ".join("".join(string_of(part) or OMITTED for part in parts).split())
    return f"{kind}: {text[:LONGEST_MESSAGE]}" if text != OMITTED else kind
