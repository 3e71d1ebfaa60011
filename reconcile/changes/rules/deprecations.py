"""What is newly marked as deprecated."""

from collections.abc import Iterator

from ...api import Api
from ...symbols import Symbol
from ..models import Hit, rule
from ..subjects import Pair


@rule(Pair, "risky", "deprecates {parameters_in}{names}")
def deprecated(pair: Pair) -> Iterator[Hit]:
    """A name or parameter is newly deprecated, by decorator, warning or docstring directive."""
    before = _notice(pair.old, pair.path, pair.upgrade.old)
    if not before and (notice := _notice(pair.new, pair.path, pair.upgrade.new)):
        yield Hit(_message("", notice))
    current = {
        parameter.name for parameter in pair.old.parameters or () if not parameter.deprecated
    }
    for parameter in pair.new.parameters or ():
        if parameter.deprecated and parameter.name in current:
            yield Hit(_message(f"`{parameter.name}` is ", parameter.deprecated), parameter.name)


def _notice(symbol: Symbol, path: str, api: Api) -> str | None:
    parent, _, name = path.rpartition(".")
    module = api.symbols.get(parent)
    return symbol.deprecated or (module.deprecated_names.get(name) if module else None)


def _message(subject: str, notice: str) -> str:
    return f"{subject}deprecated" + ("" if notice == "deprecated" else f": {notice}")
