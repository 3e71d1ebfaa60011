"""Choose the successor of a keyword."""

from collections.abc import Iterator

from reconcile.keywords import bodies_of

from ..support.words import code
from .chronicles import Chronicle
from .questions import Sought
from .successors import LONGEST_CHAIN, Successor, statements_on


def keyword_successor(sought: Sought, chronicle: Chronicle, depth: int = 0) -> Successor | None:
    """The keyword that the target takes in the place of one that it lacks or deprecates."""
    found = list(_candidates(sought, chronicle))
    for candidate in found:
        [name] = candidate.paths
        alike = [other for other in found if other.paths == candidate.paths]
        reasons = tuple(dict.fromkeys(reason for other in alike for reason in other.reasons))
        reasons = reasons[: 1 + candidate.reasons[0].startswith("In ")]
        drop_in, new = any(other.drop_in for other in alike), Sought(sought.path, name)
        if new.presence(chronicle.target) == "present":
            return Successor((name,), reasons, drop_in)
        was_taken = any(new.presence(api) == "present" for api in chronicle.seen())
        may_go_on = was_taken and depth < LONGEST_CHAIN
        if may_go_on and (later := keyword_successor(new, chronicle, depth + 1)):
            reasons += ("That is gone in turn.", *later.reasons)
            return Successor(later.paths, reasons, drop_in and later.drop_in)
    return None


def _candidates(sought: Sought, chronicle: Chronicle) -> Iterator[Successor]:
    ending = chronicle.ending(sought)
    if ending and (callee := ending.last.resolve(sought.path).symbol):
        last = ending.last
        for body in bodies_of(callee, last, sought.owner(last)):
            if new := body.keyword_moves.get(sought.parameter or ""):
                reason = f"In {last.package.version} the old keyword only feeds {code(new)}."
                yield Successor((new,), (reason,))
    for statement in statements_on(sought, ending, chronicle.target):
        for pointer in statement.pointers:
            names = {name.rpartition(".")[2] for name in pointer.names} - {sought.parameter}
            if len(pointer.names) == len(names) == 1 and not pointer.home:
                yield Successor((*map(str, names),), (statement.quote,), pointer.is_same)
