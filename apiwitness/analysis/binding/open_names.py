"""The names that a snapshot cannot settle, and that are worth looking up in the running release."""

from collections.abc import Iterable

from reconcile.api import Api
from reconcile.symbols import FUNCTION_KINDS, Symbol

from ...support.standard import PYTHON
from ..flow.codebase import Question
from .values import Miss, OpenName


def open_name(miss: Miss, question: Question, api: Api) -> OpenName | None:
    """What to look up for a use that a snapshot leaves open, if a look-up can settle it."""
    found, holder = miss.found, miss.holder
    if api.package.name == PYTHON:  # only another platform could have it
        module = found.blocker if found.doubt == "assigned" else None
        is_module = module is not None and module.kind == "module"
        return OpenName(f"{module.path}.{found.missing}", False) if module and is_module else None
    is_served = found.doubt in ("served", None) or (
        question.is_import and found.doubt == "declared"
    )
    if found.presence != "unknown" or not is_served:
        return None
    if holder is None or holder.form != "instance":
        return OpenName(miss.path, False)
    return OpenName(f"{holder.path}.{found.missing}", True)


def is_no_data(member: Symbol | None, api: Api) -> bool:
    """Whether a class that has lost this member would hardly serve it from an instance's data.

    That holds for a method, and for a property beside which the class already served its data.
    """
    if member is None or member.kind != "property":
        return member is not None and member.kind in FUNCTION_KINDS
    return api.doubt_about(api.symbols[member.parent], "plain", "instance") == "served"


def worth_asking(names: Iterable[OpenName], before: Api | None) -> list[OpenName]:
    """Those that a new, empty instance speaks for. `before` is the release that had them."""
    return [
        name
        for name in names
        if not name.on_instance or (before and is_no_data(before.resolve(name.path).symbol, before))
    ]
