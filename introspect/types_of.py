"""Spell a field's type the same way however it was written and whichever Python runs it."""

from __future__ import annotations

import enum
import sys
import types
import typing
from typing import Any, Protocol

from .alterations import Alterations
from .values import is_a, plain_text, qualified_name

UNKNOWN = "?"
DEEPEST = 8
UNIONS = (typing.Union, getattr(types, "UnionType", typing.Union))
ALIASES = ("Alias", "AliasType", "Union", "UnionType")
# These qualify a type without changing which values it takes.
QUALIFIERS = frozenset({"Required", "NotRequired", "ReadOnly", "Final", "ClassVar"})


class Referrer(Protocol):
    """Gives each object a position, by which descriptions refer to one another."""

    objects: list[dict[str, Any]]
    alterations: Alterations

    def refer(self, value: Any) -> int:
        """An object's position."""

    def refer_to_base(self, cls: type) -> int:
        """A base class's position."""

    def is_own(self, module: Any) -> bool:
        """Whether a `__module__` names one of the release's modules."""


def describe_type(annotation: Any, owner: type, catalogue: Referrer) -> list[str]:
    """List a union's alternatives. `<12>` stands for the release's class at that position."""
    namespace = getattr(sys.modules.get(owner.__module__), "__dict__", {})
    return _Speller(namespace, catalogue).alternatives(annotation, DEEPEST)


def describe_alias(value: Any, catalogue: Referrer) -> list[str]:
    """The alternatives of a type alias, such as a union. Any other value has none."""
    module, _, name = qualified_name(type(value)).rpartition(".")
    is_alias = module in ("typing", "types", "typing_extensions") and name.endswith(ALIASES)
    return _Speller({}, catalogue).alternatives(value, DEEPEST) if is_alias else []


class _Speller:
    def __init__(self, namespace: dict[str, Any], catalogue: Referrer) -> None:
        self._namespace = namespace
        self._catalogue = catalogue

    def alternatives(self, annotation: Any, depth: int) -> list[str]:
        try:
            return sorted(set(self._spell(annotation, depth - 1))) if depth else [UNKNOWN]
        except Exception:
            return [UNKNOWN]

    def _spell(self, annotation: Any, depth: int) -> list[str]:
        if annotation is None or annotation is type(None):
            return ["None"]
        if annotation is Any or is_a(annotation, typing.TypeVar):
            return ["Any"]
        if annotation is ...:
            return ["..."]
        text = annotation if type(annotation) is str else getattr(annotation, "__forward_arg__", "")
        if text:
            return self.alternatives(eval(text, self._namespace), depth)
        if hasattr(annotation, "__metadata__"):
            return self.alternatives(annotation.__origin__, depth)
        if type(annotation).__name__ == "TypeAliasType":
            return self.alternatives(annotation.__value__, depth)
        origin = typing.get_origin(annotation)
        if origin is not None:
            return self._spell_generic(origin, typing.get_args(annotation), depth)
        return [self._name(annotation) if is_a(annotation, type) else UNKNOWN]

    def _spell_generic(self, origin: Any, arguments: tuple[Any, ...], depth: int) -> list[str]:
        special = getattr(origin, "_name", None)
        if origin in UNIONS or special in QUALIFIERS:
            return [text for argument in arguments for text in self.alternatives(argument, depth)]
        if special == "Literal":
            values = (item.value if is_a(item, enum.Enum) else item for item in arguments)
            return [f"Literal[{plain_text(value) or UNKNOWN}]" for value in values]
        name = self._name(origin) if is_a(origin, type) else UNKNOWN
        inner = [" | ".join(self.alternatives(argument, depth)) for argument in arguments]
        if all(text in ("Any", "...") for text in inner):
            return [name]
        return [f"{name}[{', '.join(inner)}]"]

    def _name(self, cls: type) -> str:
        if self._catalogue.is_own(cls.__module__):
            return f"<{self._catalogue.refer(cls)}>"
        root = qualified_name(cls).partition(".")[0]
        # Without the inner modules, which a dependency may rearrange.
        return cls.__name__ if root == "builtins" else f"{root}.{cls.__name__}"
