"""Ask the running release about names that its snapshot cannot settle.

A `__getattr__` may answer for any name, and a constructor may attach any to its instance. A name
that is made at run time may also be another package's, as where a compatibility layer hands out
the standard library's `HTMLParser`.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from reconcile.api import Api, Presence
from reconcile.hierarchy import CLOSED_MODELS
from reconcile.symbols import FUNCTION_KINDS, Symbol

from ...support.installed import PYTHON
from ...support.own_code import OWN_PACKAGES
from ..flow.codebase import Codebase, Question
from ..flow.references import Derived, Imported, Inferred, Member, Node, Reference, Settled, dotted
from .standard import platform_name
from .values import Miss, OpenName

ANSWERS: dict[str, Presence] = {"+": "present", "-": "absent", "~": "unknown"}

MOST_PATHS = 500


def open_name(miss: Miss, question: Question, api: Api) -> OpenName | None:
    """What to look up for a use that a snapshot leaves open, if a look-up can settle it."""
    found, holder = miss.found, miss.holder
    if api.package.name == PYTHON:
        return platform_name(found, api)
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


def is_never_data(member: Symbol | None, api: Api) -> bool:
    """Whether a lost member can be looked up on an empty instance, as it does not depend on data.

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
        or (before and is_never_data(before.resolve(name.path).symbol, before))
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


def follow_reexports(codebase: Codebase, api: Api, run_probe: Callable[[str], str]) -> None:
    """Add the uses that the code makes of other packages through this release's names.

    `run_probe` runs code in the release and gives its result, or "" if it cannot. It is called
    only if the code goes through a name whose origin the snapshot does not have.
    """
    if not (paths := _undescribed_paths(codebase, api)):
        return
    result = run_probe(probe_code(f"homes({paths!r}, {list(api.package.roots)!r})"))
    homes: dict[str, Reference] = {}
    for entry in result.split(";")[:-1]:  # a long result is cut short
        if len(words := entry.split(" ")) == 3 and api.root_of(words[0]):
            module = Imported(words[1])
            homes[words[0]] = Inferred(Member(module, words[2]) if words[2] else module)
    rewrite = _Rewriter(homes).rewrite
    for question, occurrences in list(codebase.questions.items()) if homes else ():
        if (reference := rewrite(question.reference)) != question.reference:
            guard = question.guard._replace(conditions=rewrite(question.guard.conditions))
            # The project does not import the other package itself, so this is a plain use of it.
            if question.is_import and "ImportError" in guard.caught:
                guard = guard._replace(caught=guard.caught | {"AttributeError"})
            use = question._replace(reference=reference, guard=guard, is_import=False)
            known = codebase.questions[use]
            seen = set(map(id, known))  # each target of a move comes through here
            known += [each for each in occurrences if id(each) not in seen]
    for subclass in list(codebase.subclasses) if homes else ():
        guard = subclass.guard._replace(conditions=rewrite(subclass.guard.conditions))
        moved = subclass._replace(base=rewrite(subclass.base), guard=guard)
        if moved.base != subclass.base and moved not in codebase.subclasses:
            codebase.subclasses.append(moved)


def _undescribed_paths(codebase: Codebase, api: Api) -> list[str]:
    """The undescribed paths of the release that the code calls, or takes members from."""
    if api.package.name == PYTHON:
        return []
    paths = set()
    for question in codebase.questions:
        reference = question.reference
        while not (path := dotted(reference)) and isinstance(reference, Derived):
            reference = reference.base
        if path and api.root_of(path):
            is_gone_into = question.arguments is not None or reference is not question.reference
            if _is_undescribed(path if is_gone_into else path.rpartition(".")[0], api):
                paths.add(path)
    return sorted(paths)[:MOST_PATHS]


def _is_undescribed(path: str, api: Api) -> bool:
    """Whether it is, or is under, a module's name that the snapshot lists with no other home."""
    above, _, name = path.rpartition(".")
    if not api.root_of(above):
        return False
    module = api.resolve(above).symbol
    if module is None:
        return _is_undescribed(above, api)
    origin = module.imported.get(name) if module.kind == "module" else None
    return origin is not None and api.root_of(origin) is not None


class _Rewriter:
    """Replaces each re-exported path by its origin. It caches, as references share their parts."""

    def __init__(self, homes: Mapping[str, Reference]) -> None:
        self._homes = homes
        self._done: dict[Node, Any] = {}

    def rewrite(self, part: Any) -> Any:
        if type(part) is tuple:
            return tuple(map(self.rewrite, part))
        if not isinstance(part, Node):
            return part
        if part not in self._done:
            self._done[part] = self._rewrite(part)
        return self._done[part]

    def _rewrite(self, node: Node) -> Any:
        if isinstance(node, Imported | Member) and (home := self._homes.get(dotted(node) or "")):
            return Settled(home)
        return type(node)(*self.rewrite(node.fields))
