"""One file's syntax trees, the names that it binds, and the edits that can be made in it."""

import ast
import re
from collections import Counter, defaultdict
from collections.abc import Iterator

from ...analysis.models import Extent
from ...analysis.reading.sources import Source
from ...analysis.reading.spans import Locator, Placed, extent_of
from ..certainty.steps import Doubt
from .drafts import Edit

Point = tuple[int, int]
"""A line, and a column as `ast` counts it."""
BLANK = re.compile(rb"[ \t\f]*(?:\\$|#.*)?")
END_OF_CODE = re.compile(rb"[ \t\f]*(?:#.*)?")
WORD = re.compile(r"\w+")
FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)
# A comprehension's variables count as those of the scope around it, which only makes more clash.
SCOPES = (*FUNCTIONS, ast.ClassDef)


class NeedsJudgement(Doubt):
    """The line is written in a way that no edit is sure to keep."""

    def __init__(self) -> None:
        super().__init__("the way that it is written here takes more than a new spelling")


def start_of(node: Placed) -> Point:
    """Where a node starts."""
    return node.lineno, node.col_offset


def end_of(node: Placed) -> Point:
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

    def use_at(self, extent: Extent) -> Placed:
        """The name, call or import that is written there. A name in a string is none."""
        if extent not in self._uses:
            raise Doubt("it is not written out as a name here")
        return self._uses[extent]

    def above(self, node: ast.AST) -> Iterator[ast.AST]:
        """The nodes that hold one, the innermost first."""
        while node in self.parents:
            node = self.parents[node]
            yield node

    def statement_of(self, node: ast.AST) -> ast.stmt:
        """The innermost statement that holds a node."""
        return next(above for above in self.above(node) if isinstance(above, ast.stmt))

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
        return self.add_line(last, indent.decode() + code)

    def add_line(self, after: int, text: str) -> Edit:
        """Add a line below another."""
        end = after, len(self.line(after))
        return self.replace(end, end, self._locator.line_break(after) + text)


class Scopes:
    """The names of one file. Where it is in doubt, a name counts as bound."""

    def __init__(self, editor: Editor) -> None:
        self._editor = editor
        self.bindings: defaultdict[str, list[ast.AST]] = defaultdict(list)
        self.reads: defaultdict[str, list[ast.Name]] = defaultdict(list)
        self.imports: list[ast.alias] = []
        self.stars: list[ast.ImportFrom] = []
        self.words = Counter(WORD.findall(editor.source.text))
        """With those of strings, comments and magics, which may be read as names too."""
        self._shared: set[str] = set()
        for node, parent in editor.parents.items():
            if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load):
                self.reads[node.id].append(node)
            elif isinstance(node, ast.Global | ast.Nonlocal):
                self._shared.update(node.names)
            elif isinstance(parent, ast.ImportFrom) and parent.names[0].name == "*":
                self.stars.append(parent)
            elif name := bound_by(node):
                self.bindings[name].append(node)
                self.imports += [node] if isinstance(node, ast.alias) else []

    def is_free(self, name: str) -> bool:
        """Whether the file neither binds nor reads a name."""
        return not (self.bindings.get(name) or self.reads.get(name) or name in self._shared)

    def scope_of(self, node: ast.AST) -> ast.AST | None:
        """The function or class that a node is in; None at the top."""
        return next(
            (above for above in self._editor.above(node) if isinstance(above, SCOPES)), None
        )

    def visible(self, name: str, place: ast.AST) -> list[ast.AST]:
        """The bindings that the name may have there."""
        if name in self._shared:
            return [*self.bindings.get(name, ()), place]
        around = {None, *self._scopes_around(place)}
        return [node for node in self.bindings.get(name, ()) if self.scope_of(node) in around]

    def meaning(self, name: str, place: ast.AST) -> str | None:
        """The dotted path that a name stands for there, if only imports of that bind it."""
        paths = {self.path_of(node) for node in self.visible(name, place)}
        return paths.pop() if len(paths) == 1 else None

    def dotted(self, node: ast.AST) -> str | None:
        """The path of an imported name, or of a chain of attributes on one."""
        if isinstance(node, ast.Attribute):
            return (above := self.dotted(node.value)) and f"{above}.{node.attr}"
        return self.meaning(node.id, node) if isinstance(node, ast.Name) else None

    def value_of(self, node: ast.expr) -> ast.expr:
        """What a function's variable holds, if one plain assignment binds it. Else the node."""
        bindings = self.visible(node.id, node) if isinstance(node, ast.Name) else []
        if len(bindings) == 1 and isinstance(self.scope_of(bindings[0]), FUNCTIONS):
            statement = self._editor.parents[bindings[0]]
            if isinstance(statement, ast.Assign):
                return statement.value
        return node

    def path_of(self, binding: ast.AST) -> str | None:
        """What an import binds. A relative one's path starts with its dots."""
        if not isinstance(binding, ast.alias):
            return None
        statement = self._editor.parents[binding]
        if isinstance(statement, ast.ImportFrom):
            return f"{'.' * statement.level}{statement.module or ''}.{binding.name}"
        return binding.name if binding.asname else binding.name.partition(".")[0]

    def _scopes_around(self, node: ast.AST) -> Iterator[ast.AST]:
        """A class's names are hidden from the bodies of its methods."""
        is_in_body = False
        for above in self._editor.above(node):
            if isinstance(above, FUNCTIONS):
                is_in_body |= isinstance(node, ast.stmt)
                yield above
            elif isinstance(above, ast.ClassDef) and not is_in_body:
                yield above
            node = above


def bound_by(node: ast.AST) -> str | None:
    """The name that a node binds, or deletes."""
    match node:
        case ast.alias():
            return node.asname or node.name.partition(".")[0]
        case ast.Name():
            return node.id
        case ast.arg():
            return node.arg
        case ast.MatchMapping():
            return node.rest
    name = getattr(node, "name", None)  # of a definition, a handler, a pattern or a type parameter
    return name if isinstance(name, str) else None
