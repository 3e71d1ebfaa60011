"""A release's API, and the one place that decides whether a name is in it."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, NamedTuple

from .hierarchy import BARE_BASES, CLOSED_MODELS, PLAIN_METACLASSES, Hierarchy
from .outlines import Unexamined
from .paths import nature_of
from .symbols import SHADOWED, Alteration, Package, Symbol

Presence = Literal["present", "absent", "unknown"]
Doubt = Literal[
    "unverified",  # its module did not import
    "served",  # a `__getattr__` may answer for it
    "assigned",  # the release may set it, by computed name or on an object of unknown class
    "declared",  # the source has it, and it was not seen
    "not-loaded",  # it needs an import that a later call may make
    "not-examined",  # a module that a partial snapshot leaves out may supply it
]
Receiver = Literal["class", "instance"]
# Its `__getattr__` serves only private attributes and, where allowed, extra fields.
PYDANTIC_BASE = "pydantic.main.BaseModel"
ALWAYS_LOADED = ("builtins", "io", "os", "sys")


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
    doubt: Doubt | None = None
    """Why it is unknown, where its owner is described."""
    refusal: str | None = None
    """Why it is absent, where there is more to say: the release's own words, or what to import."""


class Api(Hierarchy):
    """One release's symbols by key, and the questions that can be asked of them."""

    def __init__(
        self,
        package: Package,
        symbols: Mapping[str, Symbol],
        may_be_public: Iterable[str] | None = None,
    ) -> None:
        """`may_be_public` spares reading the other symbols, where they are read on demand."""
        super().__init__(package, symbols)
        self._may_be_public = symbols if may_be_public is None else may_be_public
        self._resolved: dict[str, Resolved] = {}
        self._loaded: dict[frozenset[str], Loaded] = {}

    @property
    def examined(self) -> "Api":
        """The same. Of a partial snapshot, only what it holds so far, so that it does not widen."""
        return self

    @property
    def left_out(self) -> Unexamined:
        """The modules that `examined` lacks."""
        return Unexamined({})

    def examine(self, paths: Iterable[str] = (), names: Iterable[str] = ()) -> None:
        """Let a partial snapshot widen once for these paths and bare names, and not for each."""

    @cached_property
    def public(self) -> list[Symbol]:
        """The symbols that the release offers to its users."""
        return [symbol for key in self._may_be_public if (symbol := self.symbols[key]).public]

    @cached_property
    def keys_by_name(self) -> Mapping[str, list[str]]:
        """The symbols' keys, by their last part."""
        keys: dict[str, list[str]] = {}
        for key in self.symbols:
            keys.setdefault(key.rpartition(".")[2], []).append(key)
        return keys

    def at_top(self, name: str) -> list[Symbol]:
        """The modules of that name, and what modules have under it."""
        named = (self.symbols[key] for key in self.keys_by_name.get(name, ()))
        return [s for s in named if "module" in (s.kind, self.symbols.get(s.parent, s).kind)]

    def defined_as(self, name: str) -> list[Symbol]:
        """The classes of that name, and the functions that are in no class.

        A partial snapshot is widened only for those that source or a stub shows; see `is_in_sight`.
        """
        named = (self.symbols[key] for key in self.keys_by_name.get(name, ()))
        return [symbol for symbol in named if symbol.kind in ("class", "function")]

    def in_subclasses(self, cls: Symbol, name: str) -> list[Symbol]:
        """The members of that name which subclasses define. It widens as `defined_as` does."""
        members = (self.symbols[key] for key in self.keys_by_name.get(name, ()))
        owned = ((member, self.symbols.get(member.parent)) for member in members)
        return [member for member, owner in owned if owner and cls.key in owner.ancestors]

    def is_in_sight(self, symbol: Symbol, imports: Collection[str]) -> bool:
        """Whether source or a stub shows it, or else a program with these imports has loaded it.

        Nothing else is worth a guess from a bare name.
        """
        if symbol.file:
            return True
        if (imported := frozenset({*imports, *ALWAYS_LOADED})) not in self._loaded:
            self._loaded[imported] = loaded_by(imported, self.examined.symbols)
        while (above := self.symbols.get(symbol.parent)) and above.kind == "class":
            symbol = above
        modules = (p.rpartition(".")[0] for p in (symbol.path, *symbol.aliases, *symbol.incidental))
        return not self._loaded[imported].surely.isdisjoint(modules)

    def examine_owner(self, path: str) -> None:
        """Let a partial snapshot file the class that has a member under its best path."""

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
            presence: Presence = "absent" if above.presence == "absent" else "unknown"
            return replace(above, presence=presence, symbol=None)
        # A name bound to a module may have been registered as one, too.
        named = self.attribute(above.symbol, last)
        may_be_module = named.presence != "absent" and (
            named.symbol is None or named.symbol.kind == "module"
        )
        if may_be_module and named.doubt != "assigned":
            return Resolved("unknown", None, above.symbol, last, named.doubt)
        return Resolved("absent", None, above.symbol, last, refusal=named.refusal)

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
            return above
        if above.symbol is None:
            return Resolved("unknown", None, above.blocker, name, above.doubt)
        found = self.attribute(above.symbol, name)
        if above.presence == "present":
            return found
        return Resolved("unknown", found.symbol, above.blocker, name, above.doubt)

    def attribute(self, owner: Symbol, name: str, on: Receiver | None = None) -> Resolved:
        """Look a name up on a module or class: `on` the class itself, an instance, or either."""
        if owner.kind == "module":
            return self._in_module(owner, name)
        if owner.kind == "class":
            return self._in_class(owner, name, on)
        return Resolved("unknown", None, None, name)

    def after_importing(self, modules: Iterable[str], owner: Symbol, name: str) -> Resolved:
        """As `attribute`, in a program that imports only these of the release's modules."""
        found = self.attribute(owner, name)
        if (alteration := self._alteration(owner, name, found)) is None:
            return found
        if (imported := frozenset(modules)) not in self._loaded:
            self._loaded[imported] = loaded_by(imported, self.symbols)
        loaded = self._loaded[imported]
        done_by = next((module for module in alteration.by if module in loaded.surely), None)
        if alteration.how == "replaced":
            return Resolved("present") if loaded.may_include(alteration.by) else found
        if alteration.how == "deleted":
            why = f"`import {done_by}` deletes it"
            return Resolved("absent", None, owner, name, refusal=why) if done_by else found
        if done_by:
            return found
        if loaded.may_include(alteration.by):
            return Resolved("unknown", found.symbol, owner, name, "not-loaded")
        return self._unlisted(owner, name, None, f"it needs `import {alteration.by[0]}`")

    def _alteration(self, owner: Symbol, name: str, found: Resolved) -> Alteration | None:
        if found.presence != "present" or self.package.format < 2:
            return None
        if owner.kind == "class":
            holders = [cls for cls in self.lineage(owner) if name in cls.members]
            return holders[0].altered.get(name) if len(holders) == 1 else None
        is_submodule = found.symbol and found.symbol.kind == "module" and name not in owner.names
        if is_submodule and name not in owner.on_request:
            return Alteration(how="set", by=(f"{owner.path}.{name}",))
        return owner.altered.get(name)

    def _in_module(self, module: Symbol, name: str) -> Resolved:
        key = module.names.get(name) or f"{module.key}.{name}"
        symbol = self.symbols.get(key) if name in module.members or name in module.names else None
        if symbol is None or not symbol.exists:
            submodule = self.symbols.get(f"{module.path}.{name}")
            symbol = submodule if submodule and submodule.kind == "module" else symbol
        if module.status == "unverified":
            return Resolved("unknown", symbol, module, name, "unverified")
        if symbol is not None and symbol.exists:
            return self._seen(symbol)
        if name in module.imported or name in MODULE_BOILERPLATE:
            return Resolved("present")
        if name in module.refused:
            return Resolved("absent", None, module, name, refusal=module.refused[name])
        # Another platform or a later call may bind it.
        if symbol is not None and symbol.reason in ("conditional", "assigned-elsewhere"):
            return Resolved("unknown", None, module, name, "declared")
        if symbol is not None and self._may_be_filled_unrecorded(module):
            return Resolved("unknown", None, module, name, "declared")
        return self._unlisted(module, name, None)

    def _may_be_filled_unrecorded(self, module: Symbol) -> bool:
        """Format 1 does not say which modules are filled, but some show the signs of it."""
        members = (self.symbols[f"{module.key}.{name}"] for name in module.members)
        return self.package.format < 2 and any(m.reason == "bound-by-name" for m in members)

    def _in_class(self, cls: Symbol, name: str, on: Receiver | None) -> Resolved:
        declared = None
        metaclasses = self.metaclasses(cls)
        for key in (cls.key, *cls.ancestors, *metaclasses):
            # An instance has what a metaclass assigns to the class, and none of its methods.
            is_hidden = on == "instance" and key in metaclasses and key not in cls.ancestors
            owner = self.symbols.get(key)
            if owner is None:
                is_passed_on = name in self.package.foreign_bases.get(key, ())
                if is_passed_on and not (is_hidden and key in PLAIN_METACLASSES):
                    return Resolved("present")
            elif name in owner.members:
                member = self.symbols[f"{key}.{name}"]
                is_assigned = member.reason == "instance-attribute"
                if not member.exists or (is_assigned and on == "class" and key not in metaclasses):
                    declared = declared or member
                elif member.refusal and (on != "class" or key in metaclasses):
                    return self._refused(cls, member, on)
                elif is_assigned or not is_hidden:
                    return self._seen(member)
            elif name in owner.imported:
                return Resolved("present")
        if declared is not None and cls.status != "unverified" and declared.status != "conflict":
            return Resolved("unknown", declared, cls, name, "declared")
        return self._unlisted(cls, name, on)

    def _refused(self, cls: Symbol, member: Symbol, on: Receiver | None) -> Resolved:
        """Assigning to instances does not get past a property, but `__getattr__` does."""
        if self.doubt_about(cls, "plain", on) == "served":
            return Resolved("unknown", None, cls, member.name, "served")
        return Resolved("absent", None, cls, member.name, refusal=member.refusal)

    def _unlisted(
        self, owner: Symbol, name: str, on: Receiver | None, why: str | None = None
    ) -> Resolved:
        nature = nature_of(name, name in self._assigned_names)
        if doubt := self.doubt_about(owner, nature, on):
            return Resolved("unknown", None, owner, name, doubt)
        return Resolved("absent", None, owner, name, refusal=why)

    @cached_property
    def _assigned_names(self) -> frozenset[str]:
        return frozenset(self.package.assigned_names)

    def doubt_about(self, owner: Symbol, nature: str, on: Receiver | None = None) -> Doubt | None:
        """Why a module or class may have a name of that nature, though `listed_names` lacks it."""
        if owner.status == "unverified":
            return "unverified"
        if owner.kind == "module":
            return "served" if owner.open else "assigned" if owner.filled else None
        if owner.reason == "foreign" and owner.open:
            return "served"  # another distribution's class, whose members were not recorded
        lineage = list(self.lineage(owner))
        is_closed = owner.model in CLOSED_MODELS
        # A model's metaclass serves and assigns only what the model declares.
        metaclasses = () if is_closed else self.metaclasses(owner)
        of_instances = () if on == "class" else (owner.key, *owner.ancestors)
        of_class = () if on == "instance" else metaclasses
        if any(map(self._serves, (*of_instances, *of_class))):
            return "served"
        is_public = nature in ("plain", "assigned")
        if on != "class" and is_public and owner.unknown_keywords == "allow":
            return "served"
        has_foreign_base = any(
            key in self.package.foreign_bases and key not in BARE_BASES for key in owner.ancestors
        )
        if nature == "dunder" or (nature.endswith("private") and has_foreign_base):
            return "declared"  # these are not recorded
        # Format 1 does not tell whether it is the class or its instances that are assigned into.
        holders = (owner.key, *owner.ancestors) if self.package.format < 2 else of_instances
        holders += tuple(key for key in metaclasses if not self._serves(key))
        is_assigned = (
            any(self.symbols[key].open for key in holders if key in self.symbols)
            or any(cls.filled for cls in lineage)
            or (nature.startswith("assigned") and not is_closed)
        )
        return "assigned" if is_assigned else None

    def _serves(self, key: str) -> bool:
        if key in self.symbols:
            return "__getattr__" in self.symbols[key].members and self.symbols[key].open
        return key != PYDANTIC_BASE and "__getattr__" in self.package.foreign_bases.get(key, ())

    def listed_names(self, owner: Symbol) -> set[str]:
        """The names that a module or class has an answer of its own for, submodules aside."""
        if owner.kind == "module":
            return {
                *owner.members,
                *owner.names,
                *owner.imported,
                *owner.refused,
                *MODULE_BOILERPLATE,
            }
        names: set[str] = set()
        for key in (owner.key, *owner.ancestors, *self.metaclasses(owner)):
            base = self.symbols.get(key)
            names.update(
                (*base.members, *base.imported) if base else self.package.foreign_bases.get(key, ())
            )
        return names

    def _seen(self, symbol: Symbol) -> Resolved:
        if symbol.status == "unverified":
            return Resolved("unknown", symbol, symbol, symbol.name, "unverified")
        return Resolved("present", symbol)

    def deprecation(self, symbol: Symbol, path: str) -> str | None:
        """Its own notice, or the one that reaching it by that path gives."""
        parent, _, name = path.rpartition(".")
        module = self.symbols.get(parent)
        return symbol.deprecation or (module.deprecated_names.get(name) if module else None)


MODULE_BOILERPLATE = frozenset(
    f"__{name}__"
    for name in ("name", "doc", "file", "path", "package", "spec", "loader", "dict", "all", "class")
)


class Loaded(NamedTuple):
    """The modules that are loaded once the imports have run, and those that a call may add."""

    surely: frozenset[str]
    possibly: frozenset[str] | None
    """None where any may be, since some of the code imports by computed name."""

    def may_include(self, modules: Iterable[str]) -> bool:
        """Whether any of these modules may be loaded."""
        return self.possibly is None or not self.possibly.isdisjoint(modules)


def loaded_by(imported: Iterable[str], symbols: Mapping[str, Symbol]) -> Loaded:
    """Follow the imports of each module, and of the packages above it."""
    surely = _closure(imported, symbols, with_calls=False)
    possibly = _closure(surely, symbols, with_calls=True)
    is_unbounded = any(module.loads_by_name for module in possibly.values())
    return Loaded(frozenset(surely), None if is_unbounded else frozenset(possibly))


def _closure(
    names: Iterable[str], symbols: Mapping[str, Symbol], with_calls: bool
) -> dict[str, Symbol]:
    found: dict[str, Symbol] = {}
    waiting = list(names)
    while waiting:
        if not (name := waiting.pop()) or name in found:
            continue
        waiting.append(name.rpartition(".")[0])
        module = symbols.get(name + SHADOWED) or symbols.get(name)
        if module is not None and module.kind == "module":
            found[name] = module
            waiting += (*module.loads, *module.may_load) if with_calls else module.loads
    return found


def as_users_see_them(api: Api) -> dict[str, Symbol]:
    """By key, with a private base's members filed under the first public class that has them."""
    symbols = dict(api.symbols)
    for cls in sorted(
        (s for s in api.public if s.kind == "class"), key=lambda cls: len(cls.ancestors)
    ):
        for name, member in api.members(cls).items():
            if not symbols[member.key].public and name[0] != "_" and member.kind != "class":
                symbols[member.key] = member.model_copy(
                    update={"key": f"{cls.key}.{name}", "public": True}
                )
    return symbols
