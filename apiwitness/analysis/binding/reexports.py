"""Follow a package's names that turn out to be another package's modules and classes.

A compatibility layer may hand out the standard library's `HTMLParser` under a name that is made
at run time. No snapshot shows that, so the running release is asked. Each use of such a name is
then also put to the package that really has it.
"""

from collections.abc import Callable, Mapping
from typing import Any

from reconcile.api import Api

from ...support.standard import PYTHON
from ..flow.codebase import Codebase
from ..flow.references import Derived, Imported, Inferred, Member, Node, Reference, Settled, dotted
from .open_names import probe_code

MOST_PATHS = 500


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
    """Puts each home in the place of the path that leads to it. References share their parts."""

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
