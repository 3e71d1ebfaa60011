"""Which names a file binds, and which of those bindings a place can see."""

import ast
import re
from collections import Counter, defaultdict
from collections.abc import Iterator

from .editor import Editor

WORD = re.compile(r"\w+")
FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)
# A comprehension's variables count as those of the scope around it, which only makes more clash.
SCOPES = (*FUNCTIONS, ast.ClassDef)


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
