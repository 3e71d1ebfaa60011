"""Find the path by which an object can be imported, without running any of its code."""

from __future__ import annotations

import sys
import types
from typing import Any, Callable, Iterator

from .values import is_a, own_attributes, peek

NAMED = (type, types.FunctionType, types.BuiltinFunctionType)
# Two modules may hold the same one of these by chance.
SHARED = (type(None), int, str, bytes, tuple, frozenset)


def path_of(value: Any, bound_as: str = "") -> str | None:
    """The shortest public path that leads to that very object, else the one that it gives itself.

    `bound_as` is a name that it is known by, for an object that has none of its own.
    """
    module, name = _text(value, "__module__"), _text(value, "__qualname__")
    names = [n for n in (name, _text(value, "__name__"), bound_as) if n]
    if bound_as and not name:  # a class may keep its well-known instances
        names.append(f"{_text(type(value), '__qualname__')}.{bound_as}")
    for candidate in _modules_around(module or _text(type(value), "__module__")):
        for qualified in names:
            if _follow(sys.modules.get(candidate), qualified) is value:
                return f"{candidate}.{qualified}"
    return None


class Namesakes:
    """Finds a constant, which cannot say where it is from, in other distributions' top modules."""

    def __init__(self, is_own: Callable[[str], bool]) -> None:
        self._holders: dict[tuple[str, int], str] = {}
        tops = (name for name in list(sys.modules) if type(name) is str and name.isidentifier())
        for module in sorted(name for name in tops if name[0] != "_" and not is_own(name)):
            for name, value in own_attributes(sys.modules[module]).items():
                if not is_a(value, SHARED):
                    self._holders.setdefault((name, id(value)), module)

    def path_of(self, value: Any, name: str) -> str | None:
        """The path at which that very object has the same name."""
        module = self._holders.get((name, id(value)))
        return module and f"{module}.{name}"


def _modules_around(module: str) -> Iterator[str]:
    """From the top package down, after the public module that a compiled one may stand behind."""
    parts = module.split(".")
    yield parts[0].lstrip("_")
    yield from (".".join(parts[:end]) for end in range(1, len(parts) + 1))


def _follow(module: Any, qualified: str) -> Any:
    first, *rest = qualified.split(".")
    found: Any = (
        vars(module).get(first) if type(module) is types.ModuleType else peek(module, first)
    )
    for name in rest:
        found = peek(found, name)
    return found.__func__ if is_a(found, (staticmethod, classmethod)) else found


def _text(value: Any, name: str) -> str:
    if is_a(value, type):
        text = type.__dict__[name].__get__(value)
    elif is_a(value, NAMED) or is_a(stored := peek(value, name), types.GetSetDescriptorType):
        text = getattr(value, name, None)
    else:
        text = stored
    return text if type(text) is str else ""
