"""A release's API, and the one place that decides whether a name is in it."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from .paths import nature_of
from .symbols import SHADOWED, Frozen, Symbol

Presence = Literal["present", "absent", "unknown"]
# Bases that give an instance no attribute that the snapshot does not list.
BARE_BASES = frozenset({"builtins.object", "abc.ABC", "typing.Generic", "typing.Protocol"})
# Its `__getattr__` serves only private attributes and, where allowed, extra fields.
PYDANTIC_BASE = "pydantic.main.BaseModel"

# Nothing can be assigned to their instances besides what they declare.
CLOSED_MODELS = frozenset({"pydantic", "namedtuple", "typeddict", "enum"})


class Package(Frozen):
    """The part of the API that is not a symbol."""

    name: str
    version: str
    python: str
    """The minor version that ran it."""
    roots: tuple[str, ...] = ()
    """The names that it is imported by."""
    requires_python: str | None = None
    requires: tuple[str, ...] = ()
    extras: tuple[str, ...] = ()
    readme: str = ""
    assigned_names: tuple[str, ...] = ()
    """Attributes that its code sets on objects other than `self`, of classes that are not known."""
    foreign_bases: dict[str, tuple[str, ...]] = {}
    """Other distributions' classes that its own inherit from, with the names that they pass on."""


@dataclass(frozen=True)
class Resolved:
    """The answer to whether a name is there."""

    presence: Presence
    symbol: Symbol | None = None
    """None for what is present but not described, such as another distribution's name."""
    blocker: Symbol | None = None
    """The symbol that lacks the name, or that keeps it from being known."""
    missing: str | None = None
    """The part of the path at which the search ended."""


class Api:
    """One release's symbols by key, and the questions that can be asked of them."""

    def __init__(
        self,
        package: Package,
        symbols: Mapping[str, Symbol],
        may_be_public: Iterable[str] | None = None,
    ) -> None:
        """`may_be_public` spares reading the other symbols, where they are read on demand."""
        self._may_be_public = symbols if may_be_public is None else may_be_public
        self.package = package
        self.symbols = symbols
        self._resolved: dict[str, Resolved] = {}
        self._members: dict[str, dict[str, Symbol]] = {}

    @cached_property
    def public(self) -> list[Symbol]:
        """The symbols that the release offers to its users."""
        return [symbol for key in self._may_be_public if (symbol := self.symbols[key]).public]

    @cached_property
    def keys_by_name(self) -> dict[str, list[str]]:
        """The symbols' keys, by their last part."""
        keys: dict[str, list[str]] = {}
        for key in self.symbols:
            keys.setdefault(key.rpartition(".")[2], []).append(key)
        return keys

    def root_of(self, path: str) -> str | None:
        """The import name that a path starts with, if it is one of the release's."""
        return next(
            (root for root in self.package.roots if f"{path}.".startswith(f"{root}.")), None
        )

    def module(self, name: str) -> Resolved:
        """What `import name` gives."""
        symbol = self.symbols.get(name + SHADOWED) or self.symbols.get(name)
        if symbol is not None and symbol.kind == "module":
            return self._seen(symbol)
        parent, _, last = name.rpartition(".")
        if self.root_of(parent) is None:
            return Resolved("absent", missing=last)
        above = self.module(parent)
        if above.presence != "present" or above.symbol is None:
            return Resolved(
                above.presence if above.presence == "absent" else "unknown",
                None,
                above.blocker,
                above.missing,
            )
        # A name bound to a module may have been registered as one, too.
        named = self.attribute(above.symbol, last)
        may_be_module = named.presence != "absent" and (
            named.symbol is None or named.symbol.kind == "module"
        )
        return Resolved("unknown" if may_be_module else "absent", None, above.symbol, last)

    def resolve(self, path: str) -> Resolved:
        """Follow a dotted path as attribute access and imports would."""
        if path not in self._resolved:
            self._resolved[path] = self._resolve(path)
        return self._resolved[path]

    def _resolve(self, path: str) -> Resolved:
        parent, _, name = path.rpartition(".")
        if self.root_of(parent) is None:
            return self.module(path)
        above = self.resolve(parent)
        found = self.step(above, name)
        if found.presence != "present" and (shadowed := self.symbols.get(parent + SHADOWED)):
            through_module = self.step(self._seen(shadowed), name)
            return through_module if through_module.presence != "absent" else found
        return found

    def imported(self, path: str) -> Resolved:
        """What `from parent import name` gives, where a function may share the parent's name."""
        parent, _, name = path.rpartition(".")
        above = self.module(parent)
        return self.resolve(path) if above.presence == "unknown" else self.step(above, name)

    def step(self, above: Resolved, name: str) -> Resolved:
        """Look a name up on what an earlier look-up found."""
        if above.presence == "absent":
            return Resolved("absent", None, above.blocker, above.missing)
        if above.symbol is None:
            return Resolved("unknown", None, above.blocker, name)
        found = self.attribute(above.symbol, name)
        if above.presence == "present":
            return found
        return Resolved("unknown", found.symbol, above.blocker, name)

    def attribute(self, owner: Symbol, name: str) -> Resolved:
        """Look a name up on a module, or on a class and its instances."""
        if owner.kind == "module":
            return self._in_module(owner, name)
        if owner.kind == "class":
            return self._in_class(owner, name)
        return Resolved("unknown", None, None, name)

    def _in_module(self, module: Symbol, name: str) -> Resolved:
        key = module.names.get(name) or f"{module.key}.{name}"
        symbol = self.symbols.get(key) if name in module.members or name in module.names else None
        if symbol is None or not symbol.exists:
            submodule = self.symbols.get(f"{module.path}.{name}")
            symbol = submodule if submodule and submodule.kind == "module" else symbol
        if module.status == "unverified":
            return Resolved("unknown", symbol, module, name)
        if symbol is not None and symbol.exists:
            return self._seen(symbol)
        if name in module.imported or (name.startswith("__") and name in MODULE_BOILERPLATE):
            return Resolved("present")
        # Another platform or a later call may bind it.
        may_appear = module.open or (symbol is not None and symbol.reason == "conditional")
        return Resolved("unknown" if may_appear else "absent", None, module, name)

    def _in_class(self, cls: Symbol, name: str) -> Resolved:
        declared = None
        for key in (cls.key, *cls.ancestors, *([cls.metaclass] if cls.metaclass else [])):
            owner = self.symbols.get(key)
            if owner is None:
                if name in self.package.foreign_bases.get(key, ()):
                    return Resolved("present")
            elif name in owner.members:
                member = self.symbols[f"{key}.{name}"]
                if member.exists:
                    return self._seen(member)
                declared = declared or member
            elif name in owner.imported:
                return Resolved("present")
        if cls.status == "unverified":
            return Resolved("unknown", None, cls, name)
        if declared is not None and declared.status != "conflict":
            return Resolved("unknown", declared, cls, name)
        is_open = self.may_have(cls, nature_of(name, name in self.package.assigned_names))
        return Resolved("unknown" if is_open else "absent", None, cls, name)

    def may_have(self, owner: Symbol, nature: str) -> bool:
        """Whether a name of that nature may be there, though `listed_names` lacks it."""
        if owner.kind != "class" or owner.status == "unverified":
            return owner.kind != "module" or owner.open or owner.status == "unverified"
        if nature == "dunder" or any(cls.open for cls in self.lineage(owner)):
            return True
        if nature.startswith("assigned") and owner.model not in CLOSED_MODELS:
            return True
        foreign = [key for key in owner.ancestors if key in self.package.foreign_bases]
        if nature not in ("plain", "assigned"):
            return nature != "special" and any(key not in BARE_BASES for key in foreign)
        return owner.unknown_keywords == "allow" or any(
            key != PYDANTIC_BASE and "__getattr__" in self.package.foreign_bases[key]
            for key in foreign
        )

    def listed_names(self, owner: Symbol) -> set[str]:
        """The names that a module or class has an answer of its own for, submodules aside."""
        if owner.kind == "module":
            return {*owner.members, *owner.names, *owner.imported, *MODULE_BOILERPLATE}
        names: set[str] = set()
        for key in (owner.key, *owner.ancestors, owner.metaclass or ""):
            base = self.symbols.get(key)
            names.update(
                (*base.members, *base.imported) if base else self.package.foreign_bases.get(key, ())
            )
        return names

    def _seen(self, symbol: Symbol) -> Resolved:
        if symbol.status == "unverified":
            return Resolved("unknown", symbol, symbol, symbol.name)
        return Resolved("present", symbol)

    def deprecation(self, symbol: Symbol, path: str) -> str | None:
        """Its own notice, or the one that reaching it by that path gives."""
        parent, _, name = path.rpartition(".")
        module = self.symbols.get(parent)
        return symbol.deprecated or (module.deprecated_names.get(name) if module else None)

    def lineage(self, cls: Symbol) -> Iterator[Symbol]:
        """The class, then its ancestors within the release."""
        yield cls
        yield from (self.symbols[key] for key in cls.ancestors if key in self.symbols)

    def members(self, cls: Symbol) -> dict[str, Symbol]:
        """A class's members, with those that it inherits within the release."""
        if cls.key not in self._members:
            members: dict[str, Symbol] = {}
            for owner in self.lineage(cls):
                for name in owner.members:
                    if name not in members or not members[name].exists:
                        members[name] = self.symbols[f"{owner.key}.{name}"]
            self._members[cls.key] = members
        return self._members[cls.key]


MODULE_BOILERPLATE = frozenset(
    f"__{name}__"
    for name in ("name", "doc", "file", "path", "package", "spec", "loader", "dict", "all", "class")
)
