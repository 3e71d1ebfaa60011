"""Which of a release's modules a program has loaded, given those that it imports."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from .symbols import SHADOWED, Symbol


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
