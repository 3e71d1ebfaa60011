"""The calls, attribute reads and imports of a file, named as the recorder names them."""

import ast
import functools
from collections import Counter
from typing import NamedTuple

from reconcile.behaviour.usage import Spot

from .flow.nodes import arguments_of, last_name
from .flow.references import Arguments
from .models import Extent
from .reading.spans import extent_of
from .reading.syntax import parse_file

# Code with one of these may choose between the names of several releases.
PROBES = {"hasattr", "getattr", "signature", "AttributeError", "TypeError"}


class Operation(NamedTuple):
    """One call, attribute read or import."""

    spot: Spot
    extent: Extent
    lines: range
    """Where a recording may place it: pytest moves what is in an `assert` among its lines."""
    arguments: Arguments | None = None
    is_member: bool = False
    is_step: bool = False
    """It is inside a chain such as `a.b.c`, which counts as one use."""
    runs_before: range = range(0)
    """For what the recorder does not watch, such as `import x` or a base class: if one of these
    lines ran, so did it."""
    is_top_level: bool = False
    is_adaptive: bool = False
    """Its function, or else its statement, tests what an object has or takes."""


class Operations(NamedTuple):
    """Those of one file."""

    by_extent: dict[Extent, Operation]
    counts: Counter[tuple[range, str, str]]
    """How many have the same lines, kind and name."""

    def like(self, operation: Operation) -> int:
        """How many of them a recording cannot tell from this one."""
        return self.counts[_likeness(operation)]


@functools.lru_cache(2000)
def operations_of(text: str) -> Operations:
    """Empty if no Python here can parse the text."""
    walker = _Walker()
    try:
        walker.block(parse_file(text).tree.body, None)
    except (SyntaxError, ValueError, RecursionError):
        return Operations({}, Counter())
    counts = Counter(_likeness(each) for each in walker.found if not each.runs_before)
    return Operations({each.extent: each for each in walker.found}, counts)


def _likeness(operation: Operation) -> tuple[range, str, str]:
    return operation.lines, operation.spot.kind, operation.spot.name


class _Walker:
    def __init__(self) -> None:
        self.found: list[Operation] = []
        self._after = self._asserted = range(0)
        self._is_top_level = self._is_adaptive = False

    def block(self, statements: list[ast.stmt], parent: ast.AST | None) -> None:
        for statement in statements:
            outer = self._after, self._is_top_level, self._is_adaptive
            self._after = range(statement.lineno, (statements[-1].end_lineno or 0) + 1)
            self._is_top_level = parent is None
            if parent is None or isinstance(parent, ast.ClassDef):
                is_class = isinstance(statement, ast.ClassDef)
                self._is_adaptive = not is_class and any(map(_is_probe, ast.walk(statement)))
            lines = range(statement.lineno, (statement.end_lineno or 0) + 1)
            self._asserted = lines if isinstance(statement, ast.Assert) else range(0)
            self._visit(statement)
            self._asserted = range(0)
            self._after, self._is_top_level, self._is_adaptive = outer

    def _visit(self, node: ast.AST, is_watched: bool = True, is_step: bool = False) -> None:
        if isinstance(node, ast.Import | ast.ImportFrom):
            for alias in node.names:
                is_named = isinstance(node, ast.ImportFrom) and alias.name != "*"
                spot = Spot(node.lineno, "import", alias.name)
                self._add(spot, node if alias.name == "*" else alias, is_named)
        elif isinstance(node, ast.Call):
            callee = node.func
            is_method = isinstance(callee, ast.Attribute)
            line = (callee.end_lineno or 0) if is_method else node.lineno
            self._add(Spot(line, "call", last_name(callee)), node, is_watched)
            inner = callee.value if isinstance(callee, ast.Attribute) else callee
            self._visit(inner, is_watched, is_method)
            for argument in (*node.args, *node.keywords):
                self._visit(argument, is_watched)
        elif isinstance(node, ast.Attribute):
            is_read = isinstance(node.ctx, ast.Load)
            spot = Spot(node.end_lineno or 0, "read", node.attr)
            self._add(spot, node, is_watched and is_read, is_step)
            self._visit(node.value, is_watched and is_read, is_read)
        else:
            self._inside(node, is_watched)

    def _inside(self, node: ast.AST, is_watched: bool) -> None:
        for name, value in ast.iter_fields(node):
            parts = value if isinstance(value, list) else [value]
            if parts and isinstance(parts[0], ast.stmt):
                self.block(parts, node)
                continue
            is_header = isinstance(node, ast.ClassDef) and name != "decorator_list"
            is_left_out = is_header or name in ("annotation", "returns")
            for part in parts:
                if isinstance(part, ast.AST):
                    self._visit(part, is_watched and not is_left_out)

    def _add(
        self,
        spot: Spot,
        node: ast.expr | ast.stmt | ast.alias,
        is_watched: bool,
        step: bool = False,
    ) -> None:
        call = node if isinstance(node, ast.Call) else None
        self.found.append(
            Operation(
                spot,
                extent_of(node),
                self._asserted or range(spot.line, spot.line + 1),
                arguments_of(call) if call else None,
                isinstance(call.func if call else node, ast.Attribute),
                step,
                range(0) if is_watched else self._after,
                self._is_top_level,
                self._is_adaptive,
            )
        )


def _is_probe(node: ast.AST) -> bool:
    return isinstance(node, ast.Name | ast.Attribute) and last_name(node) in PROBES
