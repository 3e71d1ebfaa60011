"""Follow each file's effects to the modules and classes that they reach."""

from collections import defaultdict
from collections.abc import Callable, Iterator

from .effects import THIS_MODULE
from .namespaces import Namespaces, Target
from .syntax import Data

ClassFinder = Callable[[list[str], str, Data | None], Target | None]


class Reach:
    """Marks the classes that are filled or that call their own methods, and answers for modules."""

    def __init__(self, modules: dict[str, Data], names: Namespaces, class_of: ClassFinder) -> None:
        self._sources = {name: m["summaries"].get("source", {}) for name, m in modules.items()}
        self._unread = {
            name
            for name, summary in self._sources.items()
            if "error" in summary or not ("source" in modules[name] or modules[name].get("package"))
        }
        self._names = names
        self._class_of = class_of
        self._filled: set[str] = set()
        self._fills_unknown = False
        self._calls_on_others: list[Data] = []
        for module, summary in self._sources.items():
            for filling in summary.get("fillings", ()):
                self._fill(filling, module)
            self._file_calls(summary, module)

    def of_module(self, module: str) -> Data:
        """The release's modules that it loads, or may, and whether it is filled after import."""
        imports = self._sources[module].get("imports", ())
        named = [(name, "sure" in one) for one in imports for name in self._loaded(one, module)]
        loads = {name for name, is_sure in named if is_sure}
        return {
            "loads": sorted(loads),
            "may_load": sorted({name for name, _ in named} - loads),
            "loads_by_name": module in self._unread or "imports_by_name" in self._sources[module],
            "filled": module in self._filled,
        }

    def of_release(self) -> Data:
        """What is done to objects whose class the source does not show."""
        calls = {repr(call): call for call in self._calls_on_others}
        return {
            "calls": [calls[key] for key in sorted(calls)],
            "fills_unknown": self._fills_unknown,
        }

    def _loaded(self, statement: Data, module: str) -> Iterator[str]:
        origin = self._names.absolute(module, statement)
        names = statement.get("names", [])
        if "*" in names and origin in self._sources:
            names = self._names.exports(origin)[0] or []
        for name in (origin, *(f"{origin}.{name}" for name in names)):
            if name in self._sources:
                yield name

    def _fill(self, filling: Data, module: str) -> None:
        if "lent_to" in filling:  # only the release's own code may keep the namespace for later
            holders = self._names.resolve(module, filling["lent_to"].partition(".")[0])
            if not any(holder.kind in ("definition", "module") for holder in holders):
                return
        target, is_instance = self._target(filling, module)
        if target is None:
            self._fills_unknown = True
        elif is_instance and target.definition:
            target.definition["instances_filled"] = True
        elif filling.get("early"):
            return
        elif target.definition:
            target.definition["filled"] = True
        elif target.kind == "module":
            self._filled.add(target.name)

    def _target(self, filling: Data, module: str) -> tuple[Target | None, bool]:
        """What is filled, and whether it is rather that class's instances."""
        if "module" in filling:
            return Target("module", module), False
        if "instance" in filling:
            return self._class_of([filling["instance"]], module, None), True
        targets = self._names.resolve(module, filling["object"]) if "object" in filling else []
        if not targets or (held := targets[0].definition) is None:
            return next(iter(targets), None), False
        if attribute := filling.get("attribute"):
            declared = held.get("members", {}).get(attribute, [{}])[-1]
            held = {**held.get("assigned", {}).get(attribute, {}), **declared}
        elif held["kind"] == "class":
            return targets[0], False
        elif held.get("default") == THIS_MODULE:
            return Target("module", targets[0].name), False
        written = held.get("annotation") or held.get("made_by")
        return self._class_of(
            [written] if written else held.get("sources", []), targets[0].name, None
        ), True

    def _file_calls(self, summary: Data, module: str) -> None:
        callers: defaultdict[tuple[str, str, int, tuple[str, ...], bool], list[str]] = defaultdict(
            list
        )
        for owner, caller, name, positional, keywords, partial in summary.get("calls", ()):
            callers[owner, name, positional, tuple(keywords), partial].append(caller)
        for (owner, name, positional, keywords, partial), methods in callers.items():
            call = {
                "name": name,
                "positional": positional,
                "keywords": keywords,
                "partial": partial,
            }
            if not owner:
                self._calls_on_others.append(call)
            elif len(targets := self._names.resolve(module, owner)) == 1 and targets[0].definition:
                targets[0].definition.setdefault("calls", []).append({**call, "callers": methods})
