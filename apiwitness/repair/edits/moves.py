"""A name that goes from one dotted path to another, between two releases."""

from typing import NamedTuple

from reconcile.api import Api
from reconcile.symbols import Symbol

from ...analysis.flow.references import is_under
from ...analysis.models import Replacement


class Sides(NamedTuple):
    """A package's API in the old environment, if that was seen, and in the new one."""

    before: Api | None
    after: Api
    moved: tuple[tuple[str, str], ...] = ()
    """The paths that fixes have written, each with the one that stood there."""

    def symbol_before(self, path: str) -> Symbol | None:
        """What the code meant in the old environment, where it now means that path."""
        was = (old + path.removeprefix(new) for new, old in self.moved if is_under(path, [new]))
        return self.before.resolve(next(was, path)).symbol if self.before else None


class Respelling(NamedTuple):
    """One way to write a name that is gone."""

    old: str
    new: str
    module: str
    """The part of `new` that is imported."""
    works_before: bool
    """It can be written so in the old environment too."""

    def applied_to(self, path: str) -> str:
        """A path at or below the old one, as it is now. Any other stays as it is."""
        return self.new + path.removeprefix(self.old) if is_under(path, [self.old]) else path


def moves_for(replacement: Replacement, sides: Sides) -> list[Respelling]:
    """Each spelling of a replacement, those that work on both sides first."""
    moves = [
        Respelling(
            replacement.old,
            path,
            _module_of(path, sides.after) or replacement.module,
            _works_before(path, sides),
        )
        for path in (replacement.new, *replacement.others)
    ]
    return sorted((move for move in moves if move.module), key=lambda move: not move.works_before)


def _module_of(path: str, api: Api) -> str:
    while path and api.module(path).symbol is None:
        path = path.rpartition(".")[0]
    return path


def _works_before(path: str, sides: Sides) -> bool:
    """Another distribution's name asks for no newer release of this one."""
    if sides.after.root_of(path) is None:
        return True
    return sides.before is not None and sides.before.resolve(path).presence == "present"
