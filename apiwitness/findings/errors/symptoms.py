"""What an error's message says is missing, in the words of Python 3.8 to 3.14."""

import re
from dataclasses import dataclass
from typing import Literal

from ...execution.tracebacks import Raised

SymptomKind = Literal[
    "module",  # an import finds no module
    "name",  # a module lacks a name
    "member",  # a class or its instance lacks one
    "keyword",  # a call passes a keyword that is not taken
    "positional",  # or too many positional arguments
    "argument",  # or leaves out a required one
    "abstract",  # a class does not implement a method
    "read-only",  # a property has no setter
    "other",  # none of Python's own messages, though a package may have written one
]
CALLS = ("keyword", "positional", "argument")
CALLEE = r"(?P<owner>[\w.<>]++)\(\)"
NAME = r"(?P<name>\w++)"
OWNER = r"(?P<owner>[\w.]++)"
PATCHED = rf"> (?:does not have the|has no) attribute '{NAME}'"  # by mock, or pytest's monkeypatch
MESSAGES: dict[SymptomKind, tuple[str, ...]] = {
    "module": (r"No module named '?(?P<name>[\w.]++)",),
    "name": (
        rf"cannot import name '{NAME}' from '{OWNER}'",
        rf"cannot import name '{NAME}'(?! from partially)",  # the line says from where
        rf"[Mm]odule '?{OWNER}'? has no attribute '?{NAME}",
        rf"<module '{OWNER}'[^>]*+{PATCHED}",
    ),
    "member": (
        rf"'{OWNER}' object has no attribute '{NAME}'",
        rf"type object '{OWNER}' has no attribute '{NAME}'",
        rf"<class '{OWNER}'{PATCHED}",
        rf"'{OWNER}' object (?:does not support the|is not) (?P<protocol>\w++)",
    ),
    "keyword": (
        rf"{CALLEE} got an unexpected keyword argument '{NAME}'",
        rf"{CALLEE} got some positional-only arguments passed as keyword arguments: '{NAME}",
        rf"'{NAME}' is an invalid keyword argument for {OWNER}\(",
    ),
    "positional": (
        rf"{CALLEE} takes (?:from \d++ to )?(?P<taken>\d\d?) positional arguments? "
        r"but (?P<given>\d\d?) ",
    ),
    "argument": (rf"{CALLEE} missing \d++ required [\w-]++ arguments?: '{NAME}'",),
    "abstract": (
        rf"Can't instantiate abstract class {OWNER} with(?:out an implementation for)? "
        rf"abstract methods? '?{NAME}",
    ),
    "read-only": (rf"property '{NAME}' of '{OWNER}' object has no setter",),
}
CUT_WORD = re.compile(r"(?<![\w.])[\w.]++(?<=\.\.\.)$")  # as pytest's summary cuts a message
PROTOCOLS = {
    "context": "__enter__",
    "asynchronous": "__aenter__",
    "subscriptable": "__getitem__",
    "iterable": "__iter__",
    "callable": "__call__",
}


@dataclass(frozen=True)
class Symptom:
    """What an error complains of."""

    kind: SymptomKind
    owner: str = ""
    """A module's path, or a class or callee as the message names it."""
    name: str = ""
    taken: int = 0
    """How many positional arguments the callee takes, with its `self`."""
    given: int = 0

    @property
    def path(self) -> str:
        """The dotted name, as far as the message gives it."""
        return ".".join(filter(None, (self.owner, self.name)))

    @property
    def holder(self) -> str:
        """The bare name of the class that is meant, if the message gives one."""
        parts = self.owner.split(".")[: -1 if self.kind in CALLS else None]
        return parts[-1] if parts and parts[-1].isidentifier() else ""

    @property
    def function(self) -> str:
        """The bare name of a callee."""
        return self.owner.rpartition(".")[2]


def symptom_of(error: Raised) -> Symptom:
    """What the error's message complains of."""
    message = CUT_WORD.sub("", error.message)
    for kind, patterns in MESSAGES.items():
        for found in filter(None, (re.match(pattern, message) for pattern in patterns)):
            parts = found.groupdict()
            name = parts.get("name") or PROTOCOLS.get(parts.get("protocol", ""), "")
            numbers = (int(parts.get(key, 0)) for key in ("taken", "given"))
            if name or kind == "positional":
                return Symptom(kind, parts.get("owner", ""), name, *numbers)
    return Symptom("other")
