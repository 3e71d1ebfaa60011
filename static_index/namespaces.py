"""Follow imports and aliases across a release's modules to where each name is defined."""

from importlib.util import resolve_name
from typing import NamedTuple

from .scopes import CONDITIONAL
from .syntax import Data

STUB = "stub"
# From the weakest doubt to the strongest, about a name's being there at run time.
DOUBTS = [None, CONDITIONAL, "type-checking", STUB]
MOST_CANDIDATES = 8


class Target(NamedTuple):
    """One thing that a name may refer to."""

    kind: str  # definition, module, foreign, or unseen: the release's, but in no source
    name: str  # the defining module for a definition, else a dotted name
    definition: Data | None = None
    when: str | None = None


class Namespaces:
    """The names of all of a release's modules, and what each may refer to."""

    def __init__(self, modules: dict[str, Data]) -> None:
        self._modules = modules
        self._roots = {name for name in modules if name.rpartition(".")[0] not in modules}
        self._bindings: dict[str, dict[str, list[Data]]] = {}
        self._targets: dict[tuple[str, str], list[Target]] = {}
        self._active: set[tuple[str, str]] = set()
        self._cycles = 0
        self.unlisted: dict[str, str] = {}  # modules with names that no source lists, and why

    def bindings(self, module: str) -> dict[str, list[Data]]:
        """The module's bindings by name, likeliest first, with `import *` written out."""
        if module not in self._bindings:
            merged = self._bindings[module] = {}
            summaries = self._modules[module]["summaries"]
            source = summaries.get("source")
            if source is None or "error" in source:
                self.unlisted[module] = "compiled" if source is None else "unparsed"
            elif source.get("dynamic"):
                self.unlisted[module] = "dynamic"
            for role, summary in summaries.items():
                self._merge(module, summary, merged, is_stub=role == STUB)
        return self._bindings[module]

    def _merge(
        self, module: str, summary: Data, merged: dict[str, list[Data]], is_stub: bool
    ) -> None:
        def add(name: str, binding: Data) -> None:
            if is_stub:
                binding.update(when=STUB, stub=True)
            merged.setdefault(name, []).append(binding)

        for name, bindings in summary.get("bindings", {}).items():
            for binding in reversed(bindings):
                add(name, binding)
        for star in reversed(summary.get("stars", [])):
            origin = self.absolute(module, star)
            if origin not in self._modules:
                self.unlisted.setdefault(module, "star-import")
                continue
            names, complete = self.star_names(origin)
            if origin in self.unlisted or not complete:
                self.unlisted.setdefault(module, self.unlisted.get(origin, "star-import"))
            for name in names:
                certain = complete and name not in summary.get("deleted", ())
                when = star["when"] or (None if certain else CONDITIONAL)
                add(name, {"kind": "import", "module": origin, "name": name, "when": when})

    def exports(
        self, module: str, seen: frozenset[str] = frozenset()
    ) -> tuple[list[str] | None, bool]:
        """The module's `__all__`, and whether the source shows all of it."""
        summaries = self._modules[module]["summaries"]
        exports = (summaries.get("source") or summaries.get(STUB) or {}).get("exports")
        if exports is None:
            return None, True
        names, complete = list(exports["names"]), not exports["partial"]
        for reference in exports["includes"]:
            targets = self.resolve(module, reference)
            other = targets[0].name if targets and targets[0].kind == "module" else None
            if other is None or other in seen:
                complete = False
                continue
            included, all_included = self.exports(other, seen | {module})
            names += included or []
            complete = complete and all_included and included is not None
        return sorted(set(names)), complete

    def star_names(self, module: str) -> tuple[list[str], bool]:
        """What `import *` takes from a module, and whether the source is sure of it."""
        bound = [name for name in self.bindings(module) if not name.startswith("_")]
        listed, complete = self.exports(module)
        if listed is None:
            return [name for name in bound if self._survives(module, name)], True
        return (listed, True) if complete else (sorted({*listed, *bound}), False)

    def _survives(self, module: str, name: str) -> bool:
        return any(binding.get("when") != "deleted" for binding in self.bindings(module)[name])

    def absolute(self, module: str, binding: Data) -> str:
        """The full name of the module that an import in `module` names."""
        is_package = self._modules[module].get("package")
        relative: str = "." * binding.get("level", 0) + (binding.get("module") or "")
        try:
            return resolve_name(relative, module if is_package else module.rpartition(".")[0])
        except ImportError:
            return relative

    def lookup(self, module: str, name: str) -> list[Target]:
        """What `from module import name` may give."""
        key = module, name
        submodule = f"{module}.{name}"
        fallback = [Target("module", submodule)] if submodule in self._modules else []
        if key in self._targets:
            return self._targets[key]
        if key in self._active:
            self._cycles += not fallback
            return fallback
        self._active.add(key)
        cycles = self._cycles
        bindings = self.bindings(module).get(name, [])
        targets = [target for binding in bindings for target in self.follow(module, binding)]
        if all(target.when for target in targets):
            targets += fallback
        self._active.discard(key)
        targets = _distinct(targets)
        # An answer that met a cycle is partial for any question but the first.
        if cycles == self._cycles or not self._active or targets:
            self._targets[key] = targets
        return targets

    def follow(self, module: str, binding: Data, scope: Data | None = None) -> list[Target]:
        """What one binding may refer to.

        `scope` is the class in whose body the binding stands.
        """
        when = CONDITIONAL if binding.get("when") == "deleted" else binding.get("when")
        if binding["kind"] == "import":
            return [_doubted(target, when) for target in self._imported(module, binding)]
        alias = binding.get("alias")
        if alias and (module, f"={id(binding)}") not in self._active:
            self._active.add((module, f"={id(binding)}"))
            targets = self.resolve(module, alias, scope)
            self._active.discard((module, f"={id(binding)}"))
            if targets and all(_has_identity(target) for target in targets):
                return [target._replace(when=when) for target in targets]
        return [Target("definition", module, binding, when)]

    def _imported(self, module: str, binding: Data) -> list[Target]:
        origin = Target("foreign", self.absolute(module, binding))
        if origin.name in self._modules:
            origin = origin._replace(kind="module")
        elif any(origin.name.startswith(f"{root}.") for root in self._roots):
            origin = origin._replace(kind="unseen")
        return self._attribute(origin, binding["name"]) if "name" in binding else [origin]

    def resolve(self, module: str, path: str, scope: Data | None = None) -> list[Target]:
        """What a dotted name means inside a module, or inside one of its classes."""
        first, *rest = path.split(".")
        members = (scope or {}).get("members", {}).get(first, [])
        targets = [t for binding in reversed(members) for t in self.follow(module, binding, scope)]
        if not targets and first in self.bindings(module):
            targets = self.lookup(module, first)
        for name in rest:
            targets = _distinct([t for target in targets for t in self._attribute(target, name)])
        return targets

    def _attribute(self, owner: Target, name: str) -> list[Target]:
        path = f"{owner.name}.{name}"
        if owner.kind == "module":
            return self.lookup(owner.name, name) or [Target("unseen", path)]
        if owner.definition is None:
            return [Target("module", path) if path in self._modules else owner._replace(name=path)]
        members = owner.definition.get("members", {}).get(name, [])
        scope = owner.definition
        return [t for binding in reversed(members) for t in self.follow(owner.name, binding, scope)]


def _has_identity(target: Target) -> bool:
    """Assigning a class, function or module makes an alias; assigning a value makes a new name."""
    return target.kind == "module" or (target.definition or {}).get("kind") in ("function", "class")


def _doubted(target: Target, when: str | None) -> Target:
    is_stronger = when and DOUBTS.index(when) > DOUBTS.index(target.when)
    return target._replace(when=when) if is_stronger else target


def _distinct(targets: list[Target]) -> list[Target]:
    if len(targets) < 2:
        return targets
    unique: dict[object, Target] = {}
    for target in sorted(targets, key=lambda target: DOUBTS.index(target.when)):
        unique.setdefault(id(target.definition) if target.definition else target.name, target)
    return list(unique.values())[:MOST_CANDIDATES]
