"""Join what the two witnesses saw into one API."""

from ..api import Api
from ..hierarchy import Hierarchy
from ..symbols import FORMAT, Package, Symbol
from .classes import ClassJoiner, with_calls
from .homes import file_names
from .modules import join_module, sight_names
from .successors import note_identities
from .testimony import Testimony
from .values import join_value
from .witness_types import LiveFailure, LiveModule, LiveTestimony, SourceTestimony

__all__ = ["LiveFailure", "LiveModule", "LiveTestimony", "SourceTestimony", "join"]


def join(package: Package, source: SourceTestimony, live: LiveTestimony) -> Api:
    """The API that `static_index` (`source`) and `introspect` (`live`) testify to."""
    testimony = Testimony(package, source, live)
    importable = (name for name in testimony.source_modules if name not in testimony.withdrawn)
    namespaces = {name: sight_names(name, testimony) for name in importable}
    entries = file_names(namespaces, testimony)
    note_identities(entries, testimony)
    classes = ClassJoiner(testimony)
    symbols: list[Symbol] = []
    for entry in entries:
        symbols += classes.join(entry) if entry.is_class else [join_value(entry, testimony)]
    symbols += [join_module(namespace, testimony) for namespace in namespaces.values()]
    found = {
        "format": FORMAT,
        "foreign_bases": classes.foreign_bases,
        "assigned_names": tuple(sorted(testimony.stored_names)),
    }
    package = package.model_copy(update=found)
    by_key = {symbol.key: symbol for symbol in symbols}
    by_key.update({cls.key: cls for cls in with_calls(Hierarchy(package, by_key), testimony)})
    return Api(package, by_key)
