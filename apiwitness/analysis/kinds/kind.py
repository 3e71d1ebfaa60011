"""What a kind of finding is made of, and what its check is given."""

import inspect
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

from reconcile.api import Api
from reconcile.symbols import Symbol

from ..flow.recording import Usage
from ..flow.references import Arguments
from ..hints import Hint

Action = Literal["name", "call", "assignment"]
TYPE_ERROR = ("TypeError",)
BREAKS_A_CALL = "breaks a call to {}"


class Use(NamedTuple):
    """One use of something that a release has."""

    api: Api
    symbol: Symbol
    """What is named, called or assigned to."""
    path: str
    owner: Symbol | None
    """The class that it is reached through."""
    on_instance: bool
    arguments: Arguments
    """Empty unless it is a call."""
    usage: Usage
    """What the code does with the result."""
    through_subclass: bool
    """The class is called as the base of one of the user's."""


class Fault(NamedTuple):
    """Something that is wrong with a use."""

    message: str
    """With the symbol as its subject: "is abstract"."""
    kind: str = ""
    """A check leaves it out, and gets that of its kind."""
    parameter: str | None = None
    certain: bool = True
    """Otherwise it is risky, and is reported only if another release is free of it."""
    hints: tuple[Hint, ...] = ()
    positional: int = 0


Check = Callable[[Use], Iterable[Fault]]


@dataclass(frozen=True)
class Kind:
    """One way in which a project can fail to fit a release."""

    name: str
    severity: Literal["breaking", "risky"]
    """The worst that it can be. Weak grounds or a guard can make a finding milder."""
    description: str
    """Its first sentence stands alone, as the kind's summary."""
    raises: tuple[str, ...] = ()
    """The exceptions that a handler catches it by; empty where the use itself raises none."""
    is_absence: bool = False
    """Something is missing, so a hint can say in which release it came or went."""
    needs_contrast: bool = False
    """It is reported only if the same use is in order on another release."""
    brief: str = BREAKS_A_CALL
    """For a table's row, with the release as its subject and `{}` for the name."""
    on: Action | None = None
    check: Check = lambda use: ()
    """Finds it in each use that does what `on` says."""

    @property
    def summary(self) -> str:
        """What it is, in one sentence."""
        return self.description.partition(". ")[0].removesuffix(".") + "."

    def faults(self, use: Use) -> Iterator[Fault]:
        """What its check finds in a use."""
        return (fault._replace(kind=self.name) for fault in self.check(use))


def kind(
    severity: Literal["breaking", "risky"],
    on: Action,
    raises: tuple[str, ...] = (),
    needs_contrast: bool = False,
    brief: str = BREAKS_A_CALL,
) -> Callable[[Check], Kind]:
    """Make a kind of a check. The function gives it its name, and its docstring the description."""

    def make(check: Check) -> Kind:
        name, text = (
            check.__name__.replace("_", "-"),
            " ".join((inspect.getdoc(check) or "").split()),
        )
        return Kind(name, severity, text, raises, False, needs_contrast, brief, on, check)

    return make
