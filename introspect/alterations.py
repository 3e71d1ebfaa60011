"""Tell what importing a module gives from what later imports make of it.

All of a release's modules are imported into one process, where a user's program imports a few.
So each module and class is copied when the import that loaded it ends, and compared at the end.
"""

from __future__ import annotations

import itertools
import operator
import sys
import types
from typing import Any

from .values import is_a, own_attributes

# Watching costs modules times imports. Past this, only the source says who altered a name.
MOST_COMPARISONS = 10_000_000


class Alterations:
    """Watches a release's namespaces while its modules are imported."""

    def __init__(self, own_modules: list[str]) -> None:
        self.loads: dict[str, list[str]] = {}  # what each import was the first to load
        self._waiting = set(own_modules)
        self._count = 0
        self._first: dict[int, tuple[Any, dict[str, Any]]] = {}
        self._namespaces: list[dict[str, Any]] = []
        self._names: list[set[str]] = []
        self._marks: list[tuple[int, str]] = []
        self._comparisons = 0
        self._culprits: dict[tuple[int, str], str] = {}
        self._found: dict[int, dict[str, dict[str, str]]] = {}

    def after_import(self, name: str) -> None:
        """Note what an import that has just ended loaded, and whose names it changed."""
        newest = list(
            itertools.islice(reversed(sys.modules), max(len(sys.modules) - self._count, 0))
        )
        self._count = len(sys.modules)
        loaded = sorted(filter(sys.modules.__contains__, self._waiting & {*newest, name}))
        if not loaded:
            return
        self._waiting.difference_update(loaded)
        self._blame(name)
        self.loads[name] = loaded
        for module in map(sys.modules.get, loaded):
            # A module with a class of its own may fill itself in whenever it is looked at.
            if type(module) is types.ModuleType and id(module) not in self._first:
                self._watch(module)

    def _watch(self, module: types.ModuleType) -> None:
        namespace = vars(module)
        self._first[id(module)] = module, namespace.copy()
        self._namespaces.append(namespace)
        self._names.append(set(namespace))
        self._marks += _marks([namespace])
        for value in list(namespace.values()):
            if is_a(value, type) and id(value) not in self._first:
                self._first[id(value)] = value, _namespace_of(value).copy()

    def _blame(self, importing: str) -> None:
        self._comparisons += len(self._marks)
        if self._comparisons > MOST_COMPARISONS:
            return
        marks = _marks(self._namespaces)
        for at in itertools.compress(itertools.count(), map(operator.ne, marks, self._marks)):
            names = set(self._namespaces[at])
            for name in names ^ self._names[at]:
                self._culprits.setdefault((id(self._namespaces[at]), name), importing)
            self._names[at] = names
        self._marks = marks

    def settle(self) -> None:
        """Compare each namespace with its copy, once the imports are over."""
        for key, (owner, first) in self._first.items():
            now = _namespace_of(owner)
            ways = dict.fromkeys(now.keys() - first.keys(), "set")
            ways.update(dict.fromkeys(first.keys() - now.keys(), "deleted"))
            for name, value in first.items() if not is_a(owner, type) else ():
                if now.get(name, value) is not value and is_a(value, (type, types.FunctionType)):
                    ways[name] = "replaced"
            self._found[key] = {
                name: {"how": how, "by": self._culprits.get((id(now), name), "")}
                for name, how in ways.items()
                if type(name) is str and name.isidentifier() and not name.startswith("__")
            }

    def of(self, owner: Any) -> dict[str, dict[str, str]]:
        """For each altered name of a module or class: `how`, and `by` which import if known."""
        return self._found.get(id(owner), {})

    def attributes(self, owner: Any) -> dict[str, Any]:
        """The owner's own attributes, with what a later import took away put back."""
        lost = (name for name, found in self.of(owner).items() if found["how"] != "set")
        return {**own_attributes(owner), **{name: self._first[id(owner)][1][name] for name in lost}}


def _marks(namespaces: list[dict[str, Any]]) -> list[tuple[int, str]]:
    """Each one's size and newest name, of which one changes whenever a name comes or goes."""
    return list(zip(map(len, namespaces), map(next, map(reversed, namespaces))))


def _namespace_of(owner: Any) -> Any:
    kind: Any = type if is_a(owner, type) else types.ModuleType
    return kind.__dict__["__dict__"].__get__(owner)
