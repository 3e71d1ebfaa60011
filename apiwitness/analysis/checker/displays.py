"""Read the types that the checker writes in its messages."""

import re
from typing import Literal, NamedTuple

UNKNOWN = frozenset({"Unknown", "Any", "Never", "Divergent", "object", "@Todo"})
PLAIN_TYPES = frozenset({"str", "bytes", "int", "float", "bool", "list", "dict", "set", "tuple"})
OPENERS, CLOSERS = "[(<", "])>"
PIECE = re.compile(r""""(?:[^"\\]|\\.)*"|->| [|&] |.""", re.DOTALL)
LITERALS = {'"': "str", "b": "bytes", "T": "bool", "F": "bool"}
Form = Literal["instance", "class", "module", "function", "method"]
FORMS: tuple[tuple[Form, re.Pattern[str]], ...] = (
    ("module", re.compile(r"<module '([\w.]+)'>")),
    ("class", re.compile(r"(?:<class '|type\[)([\w.@]+)")),
    ("function", re.compile(r"(?:def|function) `?([\w.]+)")),
    ("method", re.compile(r"bound method `?(?:type\[|<class ')?([\w.@]+)(?:\S.*?)??(\.\w+)[(\[`]")),
    ("instance", re.compile(r"([\w.@]+)")),
)


class DisplayedType(NamedTuple):
    """One alternative of a type."""

    form: Form
    name: str
    """The checker qualifies it only where two names clash. A method's is `Class.method`."""

    @property
    def is_known(self) -> bool:
        """Whether it says anything about the value."""
        return self.name not in UNKNOWN

    @property
    def is_plain(self) -> bool:
        """Whether it is a built-in string, number or container."""
        return self.form == "instance" and self.name in PLAIN_TYPES


def alternatives(display: str) -> list[DisplayedType]:
    """The members of a union, less their type arguments and whatever tests have narrowed away."""
    found = []
    for member in _split(display, " | "):
        parts = _split(member[1:-1] if _is_wrapped(member) else member, " & ")
        read = [_read(part) for part in parts if not part.startswith(("~", "<Protocol"))]
        known = [part for part in read if part.is_known]
        found.append(
            known[0] if len(known) == len(read) == 1 else DisplayedType("instance", "Unknown")
        )
    return list(dict.fromkeys(found))


def _read(text: str) -> DisplayedType:
    if literal := re.match(r"""Literal(?:String|\[(?=b?"|True|False|-?\d)(.))""", text):
        return DisplayedType("instance", LITERALS.get(literal[1] or '"', "int"))
    for form, pattern in FORMS:
        if match := pattern.match(text.removeprefix("Literal[")):
            name = "".join(match.groups())
            # An enum's member stands for its class.
            return DisplayedType(
                form, name.rpartition(".")[0] if text.startswith("Literal[") else name
            )
    return DisplayedType("instance", "Unknown")


def _is_wrapped(text: str) -> bool:
    return text.startswith("(") and text.endswith(")") and len(_split(text, "->")) == 1


def _split(text: str, separator: str) -> list[str]:
    """Split at a separator, except inside brackets and strings."""
    parts, depth = [""], 0
    for piece in PIECE.findall(text):
        if piece == separator and depth == 0:
            parts.append("")
        else:
            depth += (piece in OPENERS) - (piece in CLOSERS)
            parts[-1] += piece
    return parts
