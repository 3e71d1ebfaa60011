"""The API of a release of which only some modules were examined. It widens as it is asked.

A question that a left-out module could answer has that module examined first. If that cannot be
done, the answer is unknown, with the doubt `not-examined`.
"""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from functools import cached_property, partial

from .api import Api, Receiver, Resolved
from .hierarchy import BARE_BASES
from .outlines import Unexamined, modules_along
from .symbols import SHADOWED, Invocation, Symbol

Widen = Callable[[Collection[str]], Api | None]
"""Gives the release's API with at least these modules examined, or None if it cannot."""
# A class with no more than these is something to put attributes on, for code that never names it.
BLANK = {"__init__", "__repr__"}


class PartialApi(Api):
    """Answers as the whole API would."""

    def __init__(self, examined: Api, widen: Widen = lambda modules: None) -> None:
        self.widen = widen
        self._former: list[Api] = []
        self._adopt(examined)

    def _adopt(self, examined: Api) -> None:
        self._examined, self._left_out = examined, Unexamined(examined.package.unexamined)
        self._settled: set[object] = set()
        self.__dict__.pop("_assigned_names", None)
        super().__init__(examined.package, _Symbols(self))

    @property
    def examined(self) -> Api:
        """What has been examined so far, as if it were all."""
        return self._examined

    @property
    def left_out(self) -> Unexamined:
        """The rest."""
        return self._left_out

    def examine(self, paths: Iterable[str] = (), names: Iterable[str] = ()) -> None:
        """Widen in one step to the modules along these paths, and to those with these names."""
        names = set(names) - self._settled
        needed = {module for path in paths for module in modules_along(path, self._left_out.texts)}
        self._widen_to(needed.union(*map(self._left_out.binding, names)))
        self._settled |= names

    def at_top(self, name: str) -> list[Symbol]:
        """The modules of that name, and what modules have under it."""
        if (name,) not in self._settled:
            needed = self._left_out.binding(name, at_top=True)
            while needed := needed | self._passing_on(name, needed):
                if not self._widen_to(needed):
                    break
                needed = set()
            self._settled.add((name,))
        return self._examined.at_top(name)

    def examine_owner(self, path: str) -> None:
        """A public path gives way only to one that is no longer."""
        owner = self._examined.resolve(path.rpartition(".")[0]).symbol
        if owner is None or owner.kind != "class" or not self._left_out.texts:
            return
        module = self._examined.symbols.get(owner.parent)
        is_fine = owner.public and owner.status != "unverified"
        if (
            not (is_fine and module and module.kind == "module")
            or owner.name in module.deprecated_names
        ):
            self.at_top(owner.name)
        elif ("best", owner.key) not in self._settled:
            holders = self._left_out.binding(owner.name, at_top=True)
            while more := self._passing_on(owner.name, holders) - holders:
                holders |= more
            self._widen_to({one for one in holders if one.count(".") <= module.path.count(".")})
            self._settled.add(("best", owner.key))

    def _passing_on(self, name: str, modules: set[str]) -> set[str]:
        """The left-out modules that may get the name by an `import *`, or from one of `modules`."""
        homes = set(modules)
        for symbol in self._examined.at_top(name):
            paths = (symbol.path, *symbol.aliases, *symbol.incidental)
            homes |= {symbol.defined_in or "", *(path.rpartition(".")[0] for path in paths)}
        return set() if name[:1] == "_" else self._left_out.taking_all_from(homes)

    def defined_as(self, name: str) -> list[Symbol]:
        """The classes of that name, and the functions that are in no class."""
        self._widen_to(self._left_out.defining(name))
        return self._examined.defined_as(name)

    def in_subclasses(self, cls: Symbol, name: str) -> list[Symbol]:
        """The members of that name which subclasses define."""
        if ("below", cls.key, name) not in self._settled:
            self._widen_to(self._left_out.subclassing(name, partial(self._is_below, cls)))
            self._settled.add(("below", cls.key, name))
        return self._examined.in_subclasses(self._current(cls), name)

    def _is_below(self, cls: Symbol, name: str) -> bool:
        """Whether that is a name of the class, or of a subclass that has been examined."""
        cls = self._current(cls)
        named = self._examined.defined_as(name)
        is_own = any(path.endswith(f".{name}") for path in (cls.key, *cls.aliases))
        return is_own or any(cls.key in each.ancestors for each in named)

    def _widen_to(self, modules: Collection[str]) -> bool:
        """Whether all of them are examined now."""
        if modules and (wider := self.widen(modules)):
            self._former.insert(0, self._examined)
            self._adopt(wider.examined)
        return self._left_out.texts.keys().isdisjoint(modules)

    def _whole(self) -> Api:
        self._widen_to(self._left_out.texts)
        return self._examined

    @cached_property
    def public(self) -> list[Symbol]:
        """The symbols that the release offers to its users."""
        return self._whole().public

    @cached_property
    def keys_by_name(self) -> Mapping[str, list[str]]:
        """The symbols' keys, by their last part."""
        return _KeysByName(self)

    def _resolve(self, path: str) -> Resolved:
        self.examine([path])  # in one step, and not one for each of its modules
        return super()._resolve(path)

    def module(self, name: str) -> Resolved:
        """What `import name` gives."""
        if self._widen_to(set(modules_along(name, self._left_out.texts))):
            return super().module(name)
        return Resolved("unknown", None, None, name.rpartition(".")[2], "not-examined")

    def attribute(self, owner: Symbol, name: str, on: Receiver | None = None) -> Resolved:
        """Look a name up on a module or class: `on` the class itself, an instance, or either."""
        owner, submodule = self._current(owner), f"{owner.path}.{name}"
        is_module, question = owner.kind == "module", (owner.key, name)
        needed = {submodule} if is_module and submodule in self._left_out.texts else set()
        if not needed:
            found = super().attribute(owner, name, on)
            # What does not import, or has a `__getattr__`, is unknown whatever the rest does.
            is_open = found.presence == "absent" or found.doubt in ("assigned", "declared")
            if not is_open or question in self._settled:
                return found
            needed = self._left_out.supplying(name, self._names_for(owner, found))
            if is_module and super().attribute(owner, "__getattr__").presence == "present":
                needed |= self._left_out.binding(name, True)  # it is asked only for examined names
            if not needed:
                self._settled.add(question)
                return found
        if self._widen_to(needed):
            return self.attribute(owner, name, on)
        return Resolved("unknown", None, owner, name, "not-examined")

    def _names_for(self, owner: Symbol, found: Resolved) -> list[str]:
        """What code that fills a module or class, or a shared instance of that, may call it."""
        api, lineage = self._examined, [c for c in self.lineage(owner) if c.key not in BARE_BASES]
        lineage = [cls for cls in lineage if cls.reason != "foreign"]
        names, keys = [cls.name for cls in lineage], {cls.key for cls in lineage}
        if owner.kind == "class":
            held = (k for n in self._left_out.filled_names for k in api.keys_by_name.get(n, ()))
            names += [api.symbols[key].name for key in held if api.symbols[key].instance_of in keys]
            is_blank = owner.reason != "foreign" and not (
                owner.ancestors[1:] or set(owner.members) - BLANK
            )
            names += [""] if is_blank and found.presence == "absent" else []
        return names

    def after_importing(self, modules: Iterable[str], owner: Symbol, name: str) -> Resolved:
        """That a name needs some import can be said only if no module makes that import later."""
        found = super().after_importing(modules := tuple(modules), self._current(owner), name)
        needs_import = found.presence == "absent" and self.attribute(owner, name).symbol
        if not (needs_import and self._left_out.texts):
            return found
        if self._widen_to(self._left_out.texts):
            return self.after_importing(modules, owner, name)
        return Resolved("unknown", None, owner, name, "not-examined")

    def calls_to(self, cls: Symbol, name: str) -> list[Invocation]:
        """A call on another object counts only if one family of classes alone has the method."""
        api = self._examined
        holders = (api.symbols[api.symbols[key].parent] for key in api.keys_by_name.get(name, ()))
        classes = [holder for holder in holders if holder.kind == "class"]
        keys = {holder.key for holder in classes}
        if name in self.members(cls) and sum(keys.isdisjoint(c.ancestors) for c in classes) == 1:
            callers = self._left_out.calling(name)
            if callers or any(not call.callers for call in super().calls_to(cls, name)):
                self._widen_to(callers | self._left_out.binding(name))
        return super().calls_to(self._current(cls), name)

    def _current(self, symbol: Symbol) -> Symbol:
        """A symbol from before a widening, as it is now. It may have a better path."""
        if not self._former:
            return symbol
        api = self._examined
        return api.symbols.get(symbol.key) or api.resolve(symbol.path).symbol or symbol

    def find(self, key: str) -> Symbol | None:
        """The symbol with that key. One from before a widening still finds its members."""
        if key not in self._examined.symbols:
            self.examine([key.replace(SHADOWED, "")])
        found = (api.symbols.get(key) for api in (self._examined, *self._former))
        return next(filter(None, found), None)


class _Symbols(Mapping[str, Symbol]):
    def __init__(self, api: PartialApi) -> None:
        self._api = api

    def __getitem__(self, key: str) -> Symbol:
        if (symbol := self._api.find(key)) is None:
            raise KeyError(key)
        return symbol

    def __iter__(self) -> Iterator[str]:
        return iter(self._api._whole().symbols)

    def __len__(self) -> int:
        return len(self._api._whole().symbols)


class _KeysByName(Mapping[str, list[str]]):
    """Of a left-out module, it lists the names at the top, and examines it when one is asked."""

    def __init__(self, api: PartialApi) -> None:
        self._api = api

    def __getitem__(self, name: str) -> list[str]:
        self._api.examine(names=[name])
        return self._api.examined.keys_by_name[name]

    def __iter__(self) -> Iterator[str]:
        self._api.examine(self._api.left_out.exported_unread)
        return iter(sorted({*self._api.examined.keys_by_name, *self._api.left_out.top_names}))

    def __len__(self) -> int:
        return sum(1 for _ in self)
