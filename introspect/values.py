"""Look at objects without running their code.

`isinstance`, `getattr` and `repr` all call into the object, and a lazy proxy answers by building
a client or reading a secret. These helpers ask only the object's type.
"""

from __future__ import annotations

import enum
import inspect
import sys
import types
from typing import Any, Callable, Iterator

SCALARS = (type(None), bool, int, float, str, bytes)
CONTAINERS = (tuple, list, set, frozenset, dict)
MOST_ITEMS = 50
DEEPEST = 4
# A class's own names as they are stored, past any metaclass that would intercept the question.
class_namespace = type.__dict__["__dict__"].__get__


NAMED = (type, types.FunctionType, types.BuiltinFunctionType)
# Two modules may hold the same one of these by chance.
SHARED = (type(None), int, str, bytes, tuple, frozenset)


def is_a(value: Any, kinds: Any) -> bool:
    """As `isinstance`, without asking the value for its `__class__`."""
    return issubclass(type(value), kinds)


def peek(value: Any, name: str) -> Any:
    """Read an attribute as it is stored, or None."""
    try:
        # Most questions are for a name that no class has, which `inspect` is slow to find out.
        if is_a(value, type) and not (_inherits(value, name) or _inherits(type(value), name)):
            return None
        return inspect.getattr_static(value, name, None)
    except Exception:
        return None


def _inherits(cls: type, name: str) -> bool:
    return any(name in class_namespace(base) for base in ancestors(cls))


def own_attributes(value: Any) -> dict[str, Any]:
    """The object's own `__dict__`, without the keys that are not names."""
    try:
        getter: Any = type.__getattribute__ if is_a(value, type) else object.__getattribute__
        items = list(getter(value, "__dict__").items())
    except Exception:
        return {}
    return {name: item for name, item in items if type(name) is str and name.isidentifier()}


def ancestors(cls: type) -> tuple[type, ...]:
    """The method resolution order, past any metaclass that would intercept the question."""
    order: tuple[type, ...] = type.__dict__["__mro__"].__get__(cls)
    return order


def qualified_name(cls: type) -> str:
    """A class's module and qualified name."""
    module = peek(cls, "__module__")
    if type(module) is not str:
        module = type.__dict__["__module__"].__get__(cls)
    return f"{module}.{type.__dict__['__qualname__'].__get__(cls)}"


def plain_text(value: Any, longest: int = 200) -> str | None:
    """Spell a value of an allow-listed plain type as Python would; anything else gives None."""
    try:
        text = _spell(value, DEEPEST)
    except ValueError:
        return None
    return text if len(text) <= longest else None


def _spell(value: Any, depth: int) -> str:
    kind = type(value)
    if type(kind) is type and kind in SCALARS:  # another metaclass may define `==`
        return repr(value)
    if issubclass(kind, enum.Enum):
        return f"{kind.__name__}.{value._name_}"
    is_container = type(kind) is type and kind in CONTAINERS
    if not is_container or depth == 0 or len(value) > MOST_ITEMS:
        raise ValueError("not a plain value")
    if kind is dict:
        pairs = (f"{_spell(key, depth - 1)}: {_spell(value[key], depth - 1)}" for key in value)
        return "{" + ", ".join(sorted(pairs)) + "}"
    items = [_spell(item, depth - 1) for item in value]
    if kind is list:
        return "[" + ", ".join(items) + "]"
    if kind is tuple:
        return "(" + ", ".join(items) + ("," if len(items) == 1 else "") + ")"
    return "{" + ", ".join(sorted(items)) + "}" if items else "set()"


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


class ConstantFinder:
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
