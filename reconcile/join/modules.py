"""Make the symbol for a module."""

from ..symbols import Symbol
from .sightings import Namespace
from .source_types import SourceModule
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
        members=tuple(s.name for s in namespace.sightings if s.name not in names),
        names=names,
        imported={**imported, **namespace.imported},
        typing_only=tuple(namespace.typing_only),
        refused=namespace.refused,
        deprecated_names=live.get("warnings", {}),
        open=live.get("open", False),
    )


def _status(namespace: Namespace, source: SourceModule, testimony: Testimony) -> Fields:
    if namespace.failure:
        return testimony.unverified(namespace.failure)
    if source["error"]:
        return {"status": "explained", "reason": "unparsed-source"}
    return {"status": "verified"}
