"""The names that a snapshot cannot settle, and how to look them up in the running release.

A `__getattr__` may answer for any name, and a constructor may attach any to its instance.
"""

from collections.abc import Iterable, Sequence

from reconcile.api import Api, Presence
from reconcile.hierarchy import CLOSED_MODELS
from reconcile.symbols import FUNCTION_KINDS, Symbol

from ...support.own_code import OWN_PACKAGES
from ...support.standard import PYTHON
from ..flow.codebase import Question
from .values import Miss, OpenName

ANSWERS: dict[str, Presence] = {"+": "present", "-": "absent", "~": "unknown"}


def open_name(miss: Miss, question: Question, api: Api) -> OpenName | None:
    """What to look up for a use that a snapshot leaves open, if a look-up can settle it."""
    found, holder = miss.found, miss.holder
    if api.package.name == PYTHON:  # only another platform could have it
        module = found.blocker if found.doubt == "assigned" else None
        is_module = module is not None and module.kind == "module"
        return OpenName(f"{module.path}.{found.missing}", False) if module and is_module else None
    may_break = (found.presence == "absent" and not found.refusal) or (
        found.doubt == "assigned" and question.arguments is not None
    )
    if may_break and holder and holder.form == "instance":
        is_closed = holder.symbol.model in CLOSED_MODELS
        return None if is_closed else OpenName(f"{holder.path}.{found.missing}", True, True)
    is_served = found.doubt in ("served", None) or (
        question.is_import and found.doubt == "declared"
    )
    if found.presence != "unknown" or not is_served:
        return None
    if holder is None or holder.form != "instance":
        return OpenName(miss.path, False)
    return OpenName(f"{holder.path}.{found.missing}", True)


def is_no_data(member: Symbol | None, api: Api) -> bool:
    """Whether an empty instance that lacks this former member shows that all instances do.

    A table's `__getattr__` may serve a column of that name. It will hardly serve a method, or a
    property that the class had beside its `__getattr__`.
    """
    if member is None or member.kind != "property":
        return member is not None and member.kind in FUNCTION_KINDS
    return api.doubt_about(api.symbols[member.parent], "plain", "instance") == "served"


def worth_asking(names: Iterable[OpenName], before: Api | None) -> list[OpenName]:
    """The names for which a look-up can be trusted. `before` is the release that had them."""
    return [
        name
        for name in names
        if name.is_lacking
        or not name.on_instance
        or (before and is_no_data(before.resolve(name.path).symbol, before))
    ]


def look_up_code(names: Sequence[OpenName]) -> str:
    """A probe that looks these names up. `read_answers` takes its result."""
    return probe_code(f"presences({list(map(tuple, names))!r})")


def read_answers(names: Sequence[OpenName], result: str) -> dict[OpenName, Presence]:
    """What the look-ups showed, less those that showed nothing.

    `unknown` means that the class's own code may attach the name, so absence cannot be claimed.
    """
    return {name: ANSWERS[m] for name, m in zip(names, result, strict=False) if m in ANSWERS}


def probe_code(call: str) -> str:
    """A probe that calls a function of `introspect/look_ups.py`."""
    return f"{(OWN_PACKAGES / 'introspect/look_ups.py').read_text('utf-8')}\n{call}"
