"""Make the symbol for a module."""

from collections.abc import Iterable

from ..symbols import Symbol
from .sightings import Namespace
from .source_types import SourceModule
from .successors import module_notices
from .testimony import Fields, Testimony, make_symbol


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
