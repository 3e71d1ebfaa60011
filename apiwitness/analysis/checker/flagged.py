"""Read the checker's errors: the types that they name, and the use that each is about."""

import ast
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, NamedTuple

from ..flow.nodes import last_name
from ..reading.syntax import parse_file
from .running import Diagnostic, Region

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

Topic = Literal["attribute", "call", "await", "protocol", "argument", "operand", "length"]
RULES: dict[str, Topic] = {
    "missing-attribute": "attribute",
    "missing-union-attribute": "attribute",
    "missing-argument": "call",
    "unknown-argument": "call",
    "too-many-positional-arguments": "call",
    "parameter-already-assigned": "call",
    "positional-only-parameter-as-kwarg": "call",
    "no-matching-overload": "call",
    "invalid-await": "await",
    "unused-coroutine": "await",
    "invalid-context-manager": "protocol",
    "not-iterable": "protocol",
    "not-subscriptable": "protocol",
    "not-callable": "protocol",
    "invalid-argument-type": "argument",
    "unsupported-operator": "operand",
    "invalid-assignment": "length",
    "index-out-of-bounds": "length",
}
"""The rules that are turned on. Imports and overrides are left out: we follow all of those."""
ABOUT_A_WHOLE_CALL = ("missing-argument", "no-matching-overload")
# The words that end a message, how the value is used, and the methods of which any one will do.
PROTOCOLS = (
    ("cannot be used with `with`", "with", ("__enter__",)),
    ("cannot be used with `async with`", "async with", ("__aenter__",)),
    ("is not iterable", "for", ("__iter__", "__getitem__")),
    ("is not async-iterable", "async for", ("__aiter__",)),
    ("with no `__getitem__` method", "[…]", ("__getitem__",)),
    ("is not callable", "(…)", ("__call__",)),
)
LENGTH = re.compile(r"values to unpack|is out of bounds for tuple")
MISMATCH = re.compile(r"Expected `(.+)`, found `(.+)`$")
OPERANDS = re.compile(
    r"Operator `(.+?)` is not supported between objects of type `(.+)` and `(.+)`"
)
QUOTED = re.compile(r"`([^`]+)`")
CALLEE = re.compile(r"\b(?:of|to) (bound method|function|class)? ?`([\w.]+)`")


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


@dataclass(frozen=True, eq=False)
class FlaggedUse:
    """A use that the checker objects to."""

    diagnostic: Diagnostic
    topic: Topic
    node: ast.expr
    """The attribute, the call, or the value that a statement is given."""
    above: tuple[ast.AST, ...]
    """The nodes that hold it, innermost first."""
    subject: ast.expr
    """The expression whose type is in question: the object, or what is called."""
    region: Region
    """Where the subject is."""
    types: tuple[DisplayedType, ...] = ()
    """What the message says that the subject is."""
    statement: str = ""
    methods: tuple[str, ...] = ()
    """The names that the object needs one of."""
    argument: ast.expr | ast.keyword | None = None
    is_new: bool = False
    """The checker has no such error in the working environment."""

    @property
    def call(self) -> ast.Call | None:
        """The call that this use is, or that it names the function for."""
        if isinstance(self.node, ast.Call) and self.subject is self.node.func:
            return self.node
        holder = self.above[0]
        is_called = isinstance(holder, ast.Call) and holder.func is self.node
        return holder if is_called and isinstance(holder, ast.Call) else None


class CheckedFile:
    """One copied file's tree, in which the checker's errors can be found."""

    def __init__(self, file: Path) -> None:
        self._file = file
        text = file.read_bytes().decode()
        self._lines = text.split("\n")
        self._parents: dict[ast.AST, ast.AST] = {}
        self._nodes: defaultdict[int, list[ast.expr | ast.keyword]] = defaultdict(list)
        try:
            tree = parse_file(text).tree
        except (SyntaxError, ValueError, RecursionError):
            return
        for parent in ast.walk(tree):
            for node in ast.iter_child_nodes(parent):
                if isinstance(node, ast.expr | ast.keyword):
                    self._nodes[node.lineno].append(node)
                self._parents[node] = parent

    def uses_for(self, diagnostic: Diagnostic) -> list[FlaggedUse]:
        """The uses that may cause an error, if a change of release can explain it."""
        nodes = [n for n in self._nodes.get(diagnostic.region.line, ()) if self._is(n, diagnostic)]
        if diagnostic.rule not in RULES or not nodes:
            return []
        found = [self._use(diagnostic, nodes), *self._operands(diagnostic, nodes[0])]
        return list(filter(None, found))

    def attributes(self, names: Collection[str]) -> Iterator[tuple[Region, Region, str]]:
        """Where an attribute of one of these names is, where its object is, and the name."""
        for node in self._parents:
            if isinstance(node, ast.Attribute) and node.attr in names:
                yield self._span(node), self._span(node.value), node.attr

    def _operands(
        self, diagnostic: Diagnostic, node: ast.expr | ast.keyword
    ) -> Iterator[FlaggedUse]:
        """The values that an operator or a function is given, and does not take."""
        values: Iterable[tuple[ast.expr, str]] = ()
        if isinstance(node, ast.keyword) and node.arg is None:
            return  # the error is about the items of a `**` argument, and not about its own type
        if isinstance(node, ast.BinOp) and (sides := OPERANDS.search(diagnostic.message)):
            values, where = zip((node.left, node.right), sides.groups()[1:], strict=True), sides[1]
        elif (given := MISMATCH.search(diagnostic.message)) and (
            flagged := self._in_call(diagnostic, node)
        ):
            values = [(node.value if isinstance(node, ast.keyword) else node, given[2])]
            where = f"{last_name(flagged.subject)}(…)"
        for value, display in values:
            types = tuple(alternatives(display))
            is_plain = len(types) == 1 and types[0].is_plain
            if is_plain and isinstance(value, ast.Name | ast.Attribute | ast.Call | ast.Await):
                yield replace(self._at(diagnostic, value, value, types, where), topic="operand")

    def _use(
        self, diagnostic: Diagnostic, nodes: list[ast.expr | ast.keyword]
    ) -> FlaggedUse | None:
        topic, message = RULES[diagnostic.rule], diagnostic.message
        node, quoted = nodes[0], QUOTED.findall(message)
        if topic == "attribute":
            attributes = [n for n in nodes if isinstance(n, ast.Attribute)]
            named = [n for n in attributes if isinstance(n.ctx, ast.Load) and n.attr in quoted]
            if not named or len(quoted) < 2:
                return None
            types = _holders(message, quoted)
            return self._at(diagnostic, named[0], named[0].value, types, "", (named[0].attr,))
        if diagnostic.rule in ABOUT_A_WHOLE_CALL:
            # The links of a chain all start at one place, and may end on one line.
            calls = [n for n in nodes if isinstance(n, ast.Call)]
            callees = {word for name in quoted for word in name.split(".")}
            meant = [call for call in calls if last_name(call.func) in callees or not calls[1:]]
            return self._in_call(diagnostic, meant[0]) if len(meant) == 1 else None
        if topic in ("call", "argument"):
            return self._in_call(diagnostic, node)
        if not isinstance(node, ast.expr):
            return None
        if topic == "await":
            call = node.value if isinstance(node, ast.Await) else node
            return self._at(diagnostic, call, call.func) if isinstance(call, ast.Call) else None
        if topic == "length":
            unpacked = _unpacked(self._parents[node]) or node
            return self._at(diagnostic, node, unpacked) if LENGTH.search(message) else None
        for words, statement, methods in PROTOCOLS:
            if words in message and quoted:
                subject = node
                if statement == "(…)" and isinstance(node, ast.Call):
                    subject = node.func
                elif statement == "[…]" and isinstance(node, ast.Subscript):
                    subject = node.value
                types = tuple(alternatives(quoted[0]))
                return self._at(diagnostic, subject, subject, types, statement, methods)
        return None

    def _in_call(self, diagnostic: Diagnostic, node: ast.expr | ast.keyword) -> FlaggedUse | None:
        is_whole = diagnostic.rule in ABOUT_A_WHOLE_CALL
        argument = None if is_whole else node
        call: ast.AST | None = node if is_whole else self._parents[node]
        if isinstance(call, ast.keyword):
            argument, call = call, self._parents[call]
        if not isinstance(call, ast.Call):
            return None
        types: tuple[DisplayedType, ...] = ()
        if named := CALLEE.search(diagnostic.message):
            is_method = named[1] == "bound method" or (named[1] is None and "." in named[2])
            form = "method" if is_method else "function" if named[1] == "function" else "class"
            types = (DisplayedType(form, named[2]),)  # type: ignore[arg-type]
        return self._at(diagnostic, call, call.func, types, argument=argument)

    def _at(
        self,
        diagnostic: Diagnostic,
        node: ast.expr,
        subject: ast.expr,
        types: tuple[DisplayedType, ...] = (),
        statement: str = "",
        methods: tuple[str, ...] = (),
        argument: ast.expr | ast.keyword | None = None,
    ) -> FlaggedUse:
        topic, above, region = RULES[diagnostic.rule], tuple(self._above(node)), self._span(subject)
        return FlaggedUse(
            diagnostic, topic, node, above, subject, region, types, statement, methods, argument
        )

    def _above(self, node: ast.AST) -> Iterator[ast.AST]:
        while node in self._parents:
            yield (node := self._parents[node])

    def _is(self, node: ast.expr | ast.keyword, diagnostic: Diagnostic) -> bool:
        """An error of several lines comes without the column at which it ends."""
        span, region = self._span(node), diagnostic.region
        return span[:4] == region[:4] and region.end_column in (-1, span.end_column)

    def _span(self, node: ast.expr | ast.keyword) -> Region:
        last = node.end_lineno or node.lineno
        start = self._column(node.lineno, node.col_offset)
        return Region(self._file, node.lineno, start, last, self._column(last, node.end_col_offset))

    def _column(self, number: int, offset: int | None) -> int:
        line = self._lines[number - 1] if number <= len(self._lines) else ""
        return (
            (offset or 0) if line.isascii() else len(line.encode()[:offset].decode(errors="ignore"))
        )


def _unpacked(holder: ast.AST) -> ast.expr | None:
    """The value that a statement or a clause gives to its target."""
    if isinstance(holder, ast.withitem):
        return holder.context_expr
    if isinstance(holder, ast.For | ast.AsyncFor | ast.comprehension):
        return holder.iter
    return holder.value if isinstance(holder, ast.Assign) else None


def _holders(message: str, quoted: list[str]) -> tuple[DisplayedType, ...]:
    """What lacks the attribute."""
    if message.startswith("Module "):
        return (DisplayedType("module", quoted[0]),)
    if message.startswith("Class "):
        return (DisplayedType("class", quoted[0].partition("[")[0]),)
    if message.startswith("Object of type "):
        return tuple(alternatives(quoted[0]))
    if " in union " in message:
        return tuple(holder for display in quoted[1:-1] for holder in alternatives(display))
    return ()


def others_in_union(flagged: FlaggedUse) -> list[DisplayedType]:
    """What else the object may be, that does have the attribute."""
    message = flagged.diagnostic.message
    whole = alternatives(QUOTED.findall(message)[-1]) if " in union " in message else []
    return [one for one in whole if one.is_known and one not in flagged.types]
