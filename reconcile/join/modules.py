"""Set each name in a module beside the same name at run time, and make the module's symbol."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from ..symbols import Symbol
from .successors import module_notices
from .testimony import Fields, Testimony, make_symbol
from .witness_types import Candidate, LiveFailure, LiveModule, LiveObject, SourceModule, SourceName

NOT_IMPORTED: LiveFailure = {"type": "", "message": "tests and scripts are not imported"}
# A module's type variables are for its own annotations, unless it exports them.
TYPE_VARIABLE = re.compile(r"(\w+\.)?(TypeVar|ParamSpec|TypeVarTuple)\(")
CONTEXTS = {
    "compiled": "compiled",
    "unparsed": "unparsed-source",
    "dynamic": "bound-by-name",
    "star-import": "star-import",
}


@dataclass
class Sighting:
    """One name in one module, as each witness saw it."""

    module: str
    name: str
    live: LiveObject | None
    candidate: Candidate | None
    failure: LiveFailure | None
    public: bool
    listed: bool
    """In `__all__`."""
    incidental: bool
    """Imported for the module's own use."""
    lazy: bool
    context: str | None
    key: str = ""
    """Where its object is filed."""


@dataclass
class Namespace:
    """A module's names, sorted by what becomes of them."""

    name: str
    public: bool
    failure: LiveFailure | None
    sightings: list[Sighting] = field(default_factory=list)
    module_names: dict[str, str] = field(default_factory=dict)
    imported: dict[str, str] = field(default_factory=dict)
    typing_only: list[str] = field(default_factory=list)
    refused: dict[str, str] = field(default_factory=dict)


def sight_names(module: str, testimony: Testimony) -> Namespace:
    """Every name that either witness saw in a module."""
    source = testimony.source_modules[module]
    live = testimony.live_modules.get(module, {"failure": NOT_IMPORTED})
    tried = module in testimony.live_modules
    is_public = tried and not any(part.startswith("_") for part in module.split("."))
    namespace = Namespace(module, is_public, live.get("failure"))
    namespace.refused.update(testimony.withdrawn_from.get(module, {}))
    exports = source["exports"] if namespace.failure else live["all"]
    listed = None if exports is None else frozenset(exports)
    for name in sorted({*source["names"], *live.get("names", ()), *live.get("failures", ())}):
        is_special = name.startswith("__") and name.endswith("__")
        if not is_special or name in live.get("names", ()) or name in (listed or ()):
            _sight(name, namespace, listed, testimony)
    return namespace


def _sight(
    name: str, namespace: Namespace, exports: frozenset[str] | None, testimony: Testimony
) -> None:
    source_module = testimony.source_modules[namespace.name]
    live_module = testimony.live_modules.get(namespace.name, {})
    binding = source_module["names"].get(name, {})
    position = live_module.get("names", {}).get(name)
    live = None if position is None else testimony.objects[position]
    candidate = testimony.choose(binding.get("candidates", []), live)
    failure = namespace.failure or live_module.get("failures", {}).get(name)
    listed = exports is not None and name in exports
    if live is None and name in namespace.refused:
        return
    if failure and not namespace.failure and not _is_offered(name, candidate, live_module):
        namespace.refused[name] = failure["message"]
        return
    if live is None and not failure and not _is_missed(candidate, binding, testimony):
        if candidate and candidate.get("when") in ("type-checking", "stub"):
            namespace.typing_only.append(name)
        return
    module = _module_named(live, candidate)
    if module and module in testimony.source_modules and module not in testimony.withdrawn:
        if module != f"{namespace.name}.{name}":
            namespace.module_names[name] = module
        return
    origin = _foreign_origin(live, candidate)
    if module or (origin and not listed and not (exports is None and binding.get("explicit"))):
        is_written = candidate is not None and "._" not in f".{candidate.get('foreign', '_')}"
        seen = None if is_written else live_module.get("origins", {}).get(name)
        namespace.imported[name] = seen or origin or module or ""
        return
    lazy = name in live_module.get("lazy", ())
    is_package = (source_module["file"] or "").rpartition("/")[2].startswith("__init__.")
    namespace.sightings.append(
        Sighting(
            namespace.name,
            name,
            live,
            candidate,
            failure,
            public=namespace.public
            and (listed if exports is not None else _looks_public(name, candidate, testimony)),
            listed=listed,
            incidental=not listed and not is_package and _is_for_own_use(binding),
            lazy=lazy,
            context="lazy-export"
            if lazy
            else _context(name, source_module, live_module, testimony),
        )
    )


def _looks_public(name: str, candidate: Candidate | None, testimony: Testimony) -> bool:
    written = (testimony.definition(candidate) or {}).get("default", "")
    return name[0] != "_" and not TYPE_VARIABLE.match(written)


def _is_offered(name: str, candidate: Candidate | None, live_module: LiveModule) -> bool:
    """Whether a name that raises when touched is out of order, rather than gone for good."""
    failure = live_module["failures"][name]
    if failure["type"] == "AttributeError" and not failure["raised_in"]:
        return False
    return bool(candidate or failure["missing"]) or name in live_module["advertised"]


def _is_missed(candidate: Candidate | None, binding: SourceName, testimony: Testimony) -> bool:
    """Whether a name that is not there at run time deserves a symbol of its own."""
    if testimony.definition(candidate) is None or candidate is None:
        return False
    return not binding["imported"] or not candidate.get("when")


def _is_for_own_use(binding: SourceName) -> bool:
    return bool(binding.get("imported")) and bool(binding["used"])


def _module_named(live: LiveObject | None, candidate: Candidate | None) -> str | None:
    if live is not None:
        return live["name"] if live["kind"] == "module" else None
    return (candidate or {}).get("module")


def _foreign_origin(live: LiveObject | None, candidate: Candidate | None) -> str | None:
    if live is not None and live.get("own"):
        return None
    if candidate is not None and "unseen" not in candidate:
        return candidate.get("foreign")
    if live is None or live.get("own") is None or (live.get("compiled") and not live.get("module")):
        return None
    module = live.get("module")
    return str(live["name"] if live["kind"] == "class" else f"{module}.{live.get('name')}")


def _context(
    name: str, source_module: SourceModule, live_module: LiveModule, testimony: Testimony
) -> str | None:
    if source_module["unlisted"]:
        return CONTEXTS[source_module["unlisted"]]
    is_assigned = name in testimony.stored_names or name in live_module.get("altered", ())
    return "assigned-elsewhere" if is_assigned else None


def join_module(namespace: Namespace, testimony: Testimony) -> Symbol:
    """A module's symbol. Its names must have been filed."""
    source = testimony.source_modules[namespace.name]
    live = testimony.live_modules.get(namespace.name, {})
    key = testimony.module_keys[namespace.name]
    names = {name: testimony.module_keys[module] for name, module in namespace.module_names.items()}
    names.update({s.name: s.key for s in namespace.sightings if s.key != f"{key}.{s.name}"})
    virtual = (name.rpartition(".") for name in testimony.virtual_modules)
    imported = {name: "" for parent, _, name in virtual if parent == namespace.name}
    return make_symbol(
        _status(namespace, source, testimony),
        key=key,
        kind="module",
        public=namespace.public,
        file=source["file"],
        doc=source["doc"],
        deprecated=source["deprecated"],
        notices=module_notices(source["notices"], source["doc"]),
        members=tuple(s.name for s in namespace.sightings if s.name not in names),
        names=names,
        imported={**imported, **namespace.imported},
        typing_only=tuple(namespace.typing_only),
        refused=namespace.refused,
        deprecated_names=live.get("warnings", {}),
        open=live.get("open", False),
        filled=source["filled"],
        callable=live.get("callable", False),
        **_loading(namespace.name, testimony),
    )


def _loading(name: str, testimony: Testimony) -> Fields:
    """What importing a module loads, and which of its names depend on other imports."""
    source, live = testimony.source_modules[name], testimony.live_modules.get(name, {})
    root = name
    while root and root not in testimony.loaded_with_root:
        root = root.rpartition(".")[0]
    given = testimony.loaded_with_root[root]
    loads = {*source["loads"], *live.get("loads", ())}
    served = live.get("on_request", ())

    def is_submodule(part: str) -> bool:
        return f"{name}.{part}" in testimony.source_modules

    # What the module's own source may bind, a user's call may bind too.
    altered = {
        part: seen
        for part, seen in live.get("altered", {}).items()
        if part not in served
        and (seen["how"] != "set" or not (part in source["names"] or is_submodule(part)))
    }

    def telling(modules: Iterable[str]) -> list[str]:
        return sorted(module for module in modules if not f"{name}.".startswith(f"{module}."))

    return {
        "loads": telling(loads if name == root else loads - given),
        "may_load": telling(set(source["may_load"]) - loads - given),
        "loads_by_name": source["loads_by_name"],
        "on_request": list(filter(is_submodule, served)),
        "altered": testimony.alterations(altered),
    }


def _status(namespace: Namespace, source: SourceModule, testimony: Testimony) -> Fields:
    if namespace.failure:
        return testimony.unverified(namespace.failure)
    if source["error"]:
        return {"status": "explained", "reason": "unparsed-source"}
    return {"status": "verified"}
