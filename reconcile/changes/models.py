"""A change, and the rule that finds it."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from types import UnionType
from typing import Any, Literal

from ..symbols import Frozen

Severity = Literal["breaking", "risky", "safe"]
SEVERITIES: tuple[Severity, ...] = ("breaking", "risky", "safe")


class Change(Frozen):
    """One difference between two releases, named after the rule that found it."""

    kind: str
    severity: Severity
    path: str
    parameter: str | None = None
    message: str
    old: str | None = None
    new: str | None = None
    """The new path, name, default or type."""
    also: tuple[str, ...] = ()
    """Aliases and subclasses that the same change reaches."""
    accepted: str | None = None
    """The configuration's reason for living with it."""
    replacement: str | None = None
    """What to write instead, where a command has looked for that and found evidence."""
    evidence: str | None = None
    deprecated_in: str | None = None
    removed_in: str | None = None


class NotChecked(Frozen):
    """A part of a release that did not import, and so was not compared."""

    path: str
    version: str
    reason: str


class Comparison(Frozen):
    """All that comparing two releases gave."""

    changes: tuple[Change, ...] = ()
    """The most important first."""
    not_checked: tuple[NotChecked, ...] = ()


@dataclass(frozen=True)
class Hit:
    """What a rule says about its subject."""

    message: str
    parameter: str | None = None
    old: str | None = None
    new: str | None = None
    path: str | None = None
    """Where it is not the subject's own."""
    doubt: bool = False
    """Old code may well go on working, so a breaking rule is only risky here."""


@dataclass(frozen=True)
class Rule:
    """One kind of change, and the function that finds it."""

    name: str
    severity: Severity
    subject: type | UnionType
    phrase: str
    """How a summary says it, with the release as the grammatical subject."""
    find: Callable[[Any], Iterable[Hit]]

    @property
    def description(self) -> str:
        """The rule's text in the manual."""
        return " ".join((self.find.__doc__ or "").split())


def rule(
    subject: type | UnionType, severity: Severity, phrase: str
) -> Callable[[Callable[[Any], Iterable[Hit]]], Rule]:
    """Make a function a rule. Its name is the change's kind, and its docstring the rule's text."""
    return lambda find: Rule(find.__name__.replace("_", "-"), severity, subject, phrase, find)
