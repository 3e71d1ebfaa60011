"""One file's syntax trees, and the edits that can be made at their nodes."""

import ast
import re
from collections.abc import Iterator

from ...analysis.models import Extent
from ...analysis.reading.sources import Source
from ...analysis.reading.spans import Locator, extent_of
from .drafts import Edit

Point = tuple[int, int]
"""A line, and a column as `ast` counts it."""
Located = ast.expr | ast.stmt | ast.alias | ast.keyword
BLANK = re.compile(rb"[ \t\f]*(?:\\$|#.*)?")
END_OF_CODE = re.compile(rb"[ \t\f]*(?:#.*)?")


class NeedsJudgement(Exception):
    """There is no edit here that is certain."""


def start_of(node: Located) -> Point:
    """Where a node starts."""
    return node.lineno, node.col_offset


def end_of(node: Located) -> Point:
    """Where a node ends."""
    return node.end_lineno or 0, node.end_col_offset or 0


class Editor:
    """Makes edits to a file's bytes from places in its syntax trees."""

    def __init__(self, source: Source) -> None:
        self._locator = Locator(source)
        self.source = self._locator.source
        self.parents = {
            child: parent
            for tree in self.source.trees
            for parent in ast.walk(tree)
            for child in ast.iter_child_nodes(parent)
        }
        self._uses = {
            extent_of(node): node
            for node in self.parents
            if isinstance(node, ast.Name | ast.Attribute | ast.Call | ast.alias | ast.ImportFrom)
        }

    def use_at(self, extent: Extent) -> Located:
        """The name, call or import that is written there. A name in a string is none."""
        if extent not in self._uses:
            raise NeedsJudgement
        return self._uses[extent]

    def above(self, node: ast.AST) -> Iterator[ast.AST]:
        """The nodes that hold one, the innermost first."""
        while node in self.parents:
            node = self.parents[node]
            yield node

    def line(self, number: int) -> bytes:
        """A line as it was parsed, in which columns count bytes."""
        return self.source.parsed.get(number, "").encode(errors="surrogatepass")

    def written(self, start: Point, end: Point) -> str:
        """The code between two points."""
        lines = [self.line(number) for number in range(start[0], end[0] + 1)]
        lines[-1] = lines[-1][: end[1]]
        return b"\n".join(lines)[start[1] :].decode(errors="replace")

    def next_token(self, point: Point) -> tuple[Point, str]:
        """Where the code goes on after blanks and comments, and its first character."""
        number, column = point
        while number in self.source.parsed:
            line = self.line(number)
            column += len(blank[0]) if (blank := BLANK.match(line, column)) else 0
            if column < len(line):
                return (number, column), chr(line[column])
            number, column = number + 1, 0
        return point, ""

    def replace(self, start: Point, end: Point, code: str) -> Edit:
        """Write code between two points."""
        first, last = self._locator.offset(*start), self._locator.offset(*end)
        if first is None or last is None:
            raise NeedsJudgement
        return Edit(first, last, self._locator.encode(code))

    def replace_name(self, start: Point, name: str, code: str) -> Edit:
        """Write code in place of a plain or dotted name, which must be spelled just so there."""
        end = start[0], start[1] + len(name.encode())
        if self.written(start, end) != name:  # before 3.12, `ast` misplaces some in f-strings
            raise NeedsJudgement
        return self.replace(start, end, code)

    def add_after(self, statement: ast.stmt, code: str) -> Edit:
        """Add a statement after another, in the same block."""
        first, (last, column) = statement.lineno, end_of(statement)
        indent, line = self.line(first)[: statement.col_offset], self.line(last)
        has_prompt = self.source.parsed[first] != self.source.lines[first - 1]
        if indent.strip() or has_prompt or not END_OF_CODE.fullmatch(line, column):
            return self.replace((last, column), (last, column), f"; {code}")
        end = last, len(line)
        return self.replace(end, end, self._locator.line_break(last) + indent.decode() + code)
