"""What the source alone shows of code that imports on neither side."""

from reconcile.api import Api
from reconcile.symbols import Symbol


def changed_in_source(before: Api, after: Api) -> set[str]:
    """The last names of what did not import, and is gone or may no longer take its old calls.

    A class counts if a base of it does, since it may inherit the constructor.
    """
    old = [symbol for symbol in before.symbols.values() if symbol.status == "unverified"]
    changed = {s.key for s in old if not _still_fits(s, after.symbols.get(s.key))}
    changed |= {symbol.key for symbol in old if changed.intersection(symbol.ancestors)}
    names = {key.rpartition(".")[2] for key in changed} - {"__init__"}
    for symbol in old:
        if new := after.symbols.get(symbol.key):
            names |= {*symbol.names, *symbol.imported} - {*new.names, *new.imported, *new.members}
    return names


def _still_fits(old: Symbol, new: Symbol | None) -> bool:
    if new is None or (old.kind, old.call, old.raises) != (new.kind, new.call, new.raises):
        return False
    before, after = ([(p.name, p.kind, p.required) for p in s.parameters or ()] for s in (old, new))
    is_extended = after[: len(before)] == before and not any(p[2] for p in after[len(before) :])
    return is_extended and set(old.bases) <= set(new.bases)
