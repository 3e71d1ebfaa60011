"""Describe each class and function once, however many names it has."""

from __future__ import annotations

import contextlib
import types
from typing import Any

from .alterations import Alterations
from .classes import describe_base, describe_class
from .models import read_model
from .signatures import describe_callable, is_function
from .types_of import describe_alias
from .values import (
    ConstantFinder,
    ancestors,
    is_a,
    own_attributes,
    path_of,
    peek,
    plain_text,
    qualified_name,
)


class Catalogue:
    """Descriptions refer to one another by their position in `objects`."""

    def __init__(self, own_modules: list[str], alterations: Alterations) -> None:
        self.alterations = alterations
        self.objects: list[dict[str, Any]] = []
        self._own_modules = set(own_modules)
        self._own_roots = {name for name in own_modules if "." not in name}
        self._positions: dict[int, int] = {}
        self._origins: dict[tuple[int, str], str | None] = {}
        self._constants = ConstantFinder(self.is_own)
        self._alive: list[Any] = []  # an id is unique only while its object lives

    def refer(self, value: Any) -> int:
        """An object's position. It is described when it is first met."""
        if id(value) not in self._positions:
            self._positions[id(value)] = len(self.objects)
            self._alive.append(value)
            description: dict[str, Any] = {"kind": "attribute"}
            self.objects.append(description)
            try:
                self._describe(value, description)
            except Exception:
                description.clear()
                description.update(kind="attribute", unreadable=True)
        return self._positions[id(value)]

    def refer_to_base(self, cls: type) -> int:
        """A base class's position. Another distribution's gets the names that it passes on."""
        position = self.refer(cls)
        description = self.objects[position]
        if not description.get("own") and "names" not in description:
            description.update(describe_base(cls))
        return position

    def describe_exported(self, cls: type) -> None:
        """Add what another distribution's class has, since the release offers it as its own."""
        description = self.objects[self.refer(cls)]
        if description.get("own") is False and "mro" not in description:
            with contextlib.suppress(Exception):
                model = read_model(cls)
                description["mro"] = [self.refer_to_base(base) for base in ancestors(cls)]
                description["metaclass"] = self.refer_to_base(type(cls))
                description.update({"model": model.kind, "extra": model.extra} if model else {})

    def origin_of(self, value: Any, name: str) -> str | None:
        """The path in another distribution of an object that the release has under that name."""
        position = self.refer(value)
        described = self.objects[position]
        if described.get("own") or described["kind"] == "module" or "instance_of" in described:
            return None
        if (position, name) not in self._origins:
            path = described.get("wraps")
            with contextlib.suppress(Exception):
                path = path or ("value" not in described and path_of(value, name))
                path = path or (
                    described["kind"] == "attribute" and self._constants.path_of(value, name)
                )
            is_foreign = path and not self.is_own(path.rpartition(".")[0])
            self._origins[position, name] = path if is_foreign else None
        return self._origins[position, name]

    def own_classes(self) -> list[type]:
        """The release's classes that have been described."""
        return [cls for cls, described in zip(self._alive, self.objects) if "members" in described]

    def is_own(self, module: Any) -> bool:
        """Whether a `__module__` names one of the release's modules."""
        if type(module) is not str:
            return False
        return module in self._own_modules or module.partition(".")[0] in self._own_roots

    def _describe(self, value: Any, description: dict[str, Any]) -> None:
        if is_a(value, types.ModuleType):
            description.update(kind="module", name=str(own_attributes(value).get("__name__")))
        elif is_a(value, type):
            name = qualified_name(value)
            own = self.is_own(name[: -len(value.__qualname__) - 1])
            description.update(kind="class", name=name, own=own)
            description.update(describe_class(value, self, with_members=own))
        elif is_function(value):
            description.update(describe_callable(value), kind="function")
            description["own"] = self.is_own(description.get("module"))
        else:
            self._describe_value(value, description)

    def _describe_value(self, value: Any, description: dict[str, Any]) -> None:
        cls = type(value)
        text = plain_text(value)
        if text is not None:
            description["value"] = text
        if self.is_own(peek(cls, "__module__")):
            description["instance_of"] = self.refer(cls)
        if callable(value):
            description["callable"] = True
        if alternatives := describe_alias(value, self):
            description["stands_for"] = alternatives
        elif any(map(_intercepts, ancestors(cls)[:-1])):
            description["proxy"] = True


def _intercepts(cls: type) -> bool:
    hooks = cls.__dict__
    is_written = is_a(hooks.get("__getattribute__"), types.FunctionType)
    return is_written or "__getattr__" in hooks or "__class__" in hooks
