"""One of the user's files as candidates see it: its syntax, and what its lines did before."""

import ast
import copy
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property

from reconcile.api import Api
from reconcile.behaviour.edited import Operation, Span, is_plain, name_of
from reconcile.symbols import Symbol

from ...analysis.flow.nodes import last_name
from ...analysis.reading.sources import Source
from ...analysis.reading.spans import Placed
from ..edits.drafts import Draft, Edit
from ..edits.editor import Editor, NeedsJudgement, Scopes, bound_by, end_of, start_of
from ..edits.names import Respelling, Speller, Spelling
from ..evidence.places import Located, is_private, module_of

HOW = b"_apiwitness_how"
"""Stands in an altering control for the number of the alteration."""


class File:
    """A source with the certain edits made."""

    def __init__(
        self, source: Source, name: str, earlier: Draft | None, operations: Iterable[Operation]
    ) -> None:
        """`name` is its path in a recording, and `operations` are those of the old side."""
        self.source = source
        self.name = name
        self._earlier = earlier
        self._operations: defaultdict[int, list[Operation]] = defaultdict(list)
        for operation in operations:
            self._operations[operation.event.site.line].append(operation)

    @cached_property
    def editor(self) -> Editor:
        """It is parsed again only if it has a candidate."""
        return Editor(self.source)

    @cached_property
    def scopes(self) -> Scopes:
        """Its names."""
        return Scopes(self.editor)

    @cached_property
    def draft(self) -> Draft:
        """The original, with the certain edits."""
        return self._earlier or Draft.of(self.source)

    def span_of(self, node: Placed) -> Span:
        """A node's lines in the original."""
        first, last = map(self.draft.line_before, (node.lineno, end_of(node)[0]))
        return Span(self.name, first, last)

    def operations_at(self, line: int) -> list[Operation]:
        """What the old side did on a line."""
        return self._operations.get(line, [])

    def operations(self, node: Placed, name: str) -> list[Operation]:
        """What it did under that name on a node's lines."""
        return [one for one in self._within(self.span_of(node)) if name_of(one.event) == name]

    def scopes_of(self, span: Span) -> set[str]:
        """The tests and modules in which it used a package on those lines."""
        return {scope for operation in self._within(span) for scope in operation.scopes}

    def _within(self, span: Span) -> Iterator[Operation]:
        return (
            one for line in range(span.first, span.last + 1) for one in self.operations_at(line)
        )

    def nodes_at(self, line: int, name: str) -> list[Placed]:
        """The calls, reads and imports of a name that a line of the original has a part of."""
        nodes = (self.with_call(node) for node in self._by_name.get(name, ()))
        return [node for node in nodes if self.span_of(node).holds(self.name, line)]

    @cached_property
    def _by_name(self) -> dict[str, list[Placed]]:
        found: dict[str, list[Placed]] = {}
        for node in self.editor.parents:
            if isinstance(node, ast.alias):
                found.setdefault(node.name, []).append(node)
            elif isinstance(node, ast.Name | ast.Attribute) and isinstance(node.ctx, ast.Load):
                found.setdefault(last_name(node), []).append(node)
        return found

    def with_call(self, node: Placed) -> Placed:
        """The call of a node, if it is called."""
        parent = self.editor.parents.get(node)
        return parent if isinstance(parent, ast.Call) and parent.func is node else node

    def handed_on(self, function: Symbol, api: Api) -> Iterator[ast.expr]:
        """Where a package's function is read, and neither called nor looked into."""
        for node in self._by_name.get(function.name, ()):
            path, parent = self.scopes.dotted(node), self.editor.parents[node]
            is_value = self.with_call(node) is node and not isinstance(parent, ast.Attribute)
            if (
                is_value
                and path
                and isinstance(node, ast.expr)
                and api.resolve(path).symbol == function
            ):
                yield node

    def reads_of(self, alias: ast.alias) -> list[ast.expr]:
        """Where what an import binds is read."""
        name = bound_by(alias) or ""
        return [n for n in self.scopes.reads.get(name, ()) if alias in self.scopes.visible(name, n)]

    def altering(self, values: Iterable[ast.expr]) -> tuple[Edit, ...]:
        """The control that alters these arguments."""
        plain = (v for v in values if not isinstance(v, ast.Starred | ast.GeneratorExp))
        closing = f", {HOW.decode()})"
        return tuple(e for v in plain for e in self.around(v, "_apiwitness_altered(", closing))

    def idling(self, reads: Iterable[ast.expr]) -> tuple[Edit, ...]:
        """The control that puts nothing in the place of these names.

        It gives what the old one always gave if that is only None or a flag, since a function that
        does something quite else may well give the same.
        """
        edits: list[Edit] = []
        for read in reads:
            call = self.with_call(read)
            seen = self.operations(call, last_name(read)) if call is not read else ()
            outcomes = {repr(event.outcome) for one in seen for event in one.samples}
            is_constant = len(outcomes) == 1 and outcomes < {"None", "True", "False"}
            waits = call is not read and isinstance(self.editor.parents[call], ast.Await)
            rest = ", ".join(["", repr(waits), *(outcomes if is_constant else ())])
            edits += self.around(read, "_apiwitness_idle(", f"{rest})")
        return tuple(edits)

    def takes_data(self, call: ast.Call) -> bool:
        """Whether the old side was given something that a control can alter."""
        samples = (e for one in self.operations(call, last_name(call.func)) for e in one.samples)
        given = [value for event in samples for name, value in event.inputs if name != "*self"]
        return any(map(is_plain, given)) if given else bool(call.args or call.keywords)

    def around(self, node: ast.expr, opening: str, closing: str) -> Iterator[Edit]:
        """The edits that write something before and after a node."""
        yield self.editor.replace(start_of(node), start_of(node), opening)
        yield self.editor.replace(end_of(node), end_of(node), closing)

    def respelled(
        self, code: ast.expr, meaning: Callable[[str], Located | None], place: ast.expr, api: Api
    ) -> Spelling:
        """A package's own code as it has to be written at a place, for the release `api`.

        `meaning` says what each of its names is, or None for one that is to stay.
        """
        added: list[Edit] = []

        def spell(node: ast.AST) -> ast.AST:
            if isinstance(node, ast.Lambda | ast.comprehension | ast.NamedExpr | ast.JoinedStr):
                raise NeedsJudgement
            if isinstance(node, ast.Attribute) and node.attr.startswith("_"):
                raise NeedsJudgement
            if isinstance(node, ast.Name) and (found := meaning(node.id)):
                spelling = self._spell(found, place, api)
                added.extend(spelling.edits)
                return ast.Name(spelling.code)
            for field, value in ast.iter_fields(node := copy.copy(node)):
                if isinstance(value, ast.AST):
                    setattr(node, field, spell(value))
                elif isinstance(value, list):
                    setattr(node, field, [spell(v) if isinstance(v, ast.AST) else v for v in value])
            return node

        if any(isinstance(above, ast.JoinedStr) for above in self.editor.above(place)):
            raise NeedsJudgement
        return Spelling(ast.unparse(spell(code)), added)

    def _spell(self, found: Located, place: ast.expr, api: Api) -> Spelling:
        paths: Sequence[str] = [found.path]
        if found.symbol:
            offered = (found.symbol.path, *found.symbol.aliases)
            paths = [p for p in offered if api.resolve(p).presence == "present"]
        if not (paths := [path for path in paths if not is_private(path)]):
            raise NeedsJudgement
        path = min(paths, key=lambda path: path.count("."))
        module = module_of(path, api) if found.symbol else path.rpartition(".")[0] or path
        imports = (self.editor.parents[alias] for alias in self.scopes.imports)
        anchors = [
            statement
            for statement in imports
            if isinstance(statement, ast.stmt) and statement.lineno < place.lineno
            if isinstance(self.editor.parents[statement], ast.Module)
        ]
        move = Respelling(path, path, module, works_before=False)
        last = sorted(anchors, key=start_of)[-1:]
        return Speller(self.editor, self.scopes, move, api).spell(place, last)
