"""Walk a file's statements in the order in which they run."""

import ast
from collections.abc import Callable
from typing import Any

from ..reading.sources import Source
from .conditions import (
    ANY_ERROR,
    IMPORT_ERRORS,
    UNDONE,
    as_condition,
    exception_names,
    gives_up,
    is_typing_test,
    leaves,
    leaves_undone,
    mirrors,
    negated,
    platform_test,
    version_in,
)
from .expressions import Expressions
from .nodes import last_name
from .recording import UNSET, Changes, FileFacts
from .references import (
    NEVER,
    Container,
    Entered,
    Imported,
    Junction,
    Lost,
    Member,
    Opaque,
    Reference,
    Settled,
    Supports,
    UserClass,
    UserModule,
    Works,
    bare,
    settled,
)

FALLBACK_ERRORS = IMPORT_ERRORS | {"AttributeError", "TypeError", ANY_ERROR}
# These guard a literal too, but their handlers also run for reasons other than the release.
VALUE_ERRORS = frozenset({"ValueError", "ValidationError"})
EXPECTING = frozenset({"suppress", "raises", "assertRaises", "assertRaisesRegex"})


class Statements(Expressions):
    """Follows values through assignments, imports and branches."""

    def __init__(self, facts: FileFacts, source: Source) -> None:
        super().__init__(facts, source.is_document or source.is_fragment)
        self._shows_results = (
            source.is_document or source.is_notebook or ">>> " in source.text[:200]
        )
        self._class: UserClass | None = None
        self._annotations_run = True
        self._loses_results = False
        self._statements: dict[type, Callable[[Any], object]] = {
            ast.Expr: self._expression,
            ast.Assign: self._assignment,
            ast.AnnAssign: self._assignment,
            ast.AugAssign: self._augmented,
            ast.Return: self._return,
            ast.Import: self._import,
            ast.ImportFrom: self._import_from,
            ast.If: self._if,
            ast.Assert: self._assert,
            ast.Match: self._match,
            **dict.fromkeys((ast.For, ast.AsyncFor, ast.While), self._loop),
            **dict.fromkeys((ast.With, ast.AsyncWith), self._with),
            **dict.fromkeys((ast.Try, ast.TryStar), self._try),
        }

    def _block(self, body: list[ast.stmt]) -> None:
        guards = self.facts.guards
        for statement in body:
            if not guards or guards[-1][1] is not self.guard:
                guards.append((statement.lineno, self.guard))
            handler: Callable[[Any], object] = self._statements.get(type(statement)) or self.value
            handler(statement)

    def _branch(
        self,
        body: list[ast.stmt],
        condition: Reference | None = None,
        narrowed: Changes | None = None,
        **guard: Any,
    ) -> Changes:
        self.scope.begin_branch()
        for name, value in (narrowed or {}).items():
            self.scope.narrow(name, value)
        with self.guarded(condition, **guard):
            self._block(body)
        changes = self.scope.end_branch()
        return {
            name: value
            for name, value in changes.items()
            if not narrowed or narrowed.get(name, UNSET) is not value
        }

    def _expression(self, node: ast.Expr) -> None:
        # In an example, a bare call stands for showing its result.
        self.value(
            node.value,
            "passed" if self._shows_results and self.scope.parent is None else "discarded",
        )

    def _assignment(self, node: ast.Assign | ast.AnnAssign) -> None:
        targets = node.targets if isinstance(node, ast.Assign) else [node.target]
        value = self.value(node.value) if node.value else None
        call = self.call_at(node.value) if node.value else None
        if isinstance(node, ast.AnnAssign):
            is_local = self.scope.parent is not None and self._class is None
            value = self.annotated(node.annotation, self._annotations_run and not is_local) or value
        for target in targets:
            self.assign(target, value, node)
        if last_name(targets[0]) == "pytestmark":
            for mark in (
                (value for _, value in value.items) if type(value) is Container else [value]
            ):
                self.assume(as_condition(mark))
        if call and isinstance(targets[0], ast.Tuple):
            call.usage = "consumed"
        elif (
            call
            and len(targets) == 1
            and isinstance(targets[0], ast.Name)
            and not self._shows_results
        ):
            call.usage = "discarded"
            self.scope.pending[targets[0].id] = call

    def _augmented(self, node: ast.AugAssign) -> None:
        self.value(node.value, "consumed")
        before = self.value(node.target)
        if isinstance(node.target, ast.Name):
            self.assign(
                node.target, before if before is None or type(before) is Lost else Lost(before)
            )
        elif isinstance(node.target, ast.Attribute) and type(written := bare(before)) is Member:
            self.facts.assignments.append(self.use_at(written, node.target))

    def _return(self, node: ast.Return) -> None:
        if node.value:
            value = self.value(node.value)
            self.scope.results.append(value and settled(value))
            if self._loses_results:
                self.lose(value, node)

    def _import(self, node: ast.Import) -> None:
        for alias in node.names:
            self.note(Imported(alias.name), node, alias, is_import=True)
            self.facts.imports.add(alias.name)
            bound = alias.name if alias.asname else alias.name.partition(".")[0]
            self.scope.bind(alias.asname or bound, Settled(Imported(bound)))

    def _import_from(self, node: ast.ImportFrom) -> None:
        module: Reference
        if node.level:
            folders = self.facts.path.parents
            folder = folders[min(node.level, len(folders)) - 1]
            module = UserModule(folder.joinpath(*(node.module or "").split(".")))
        else:
            module = Imported(node.module or "")
        for alias in node.names:
            if not node.level:
                self.facts.imports.add(f"{node.module}.{alias.name}")
            if node.module == "__future__" and alias.name == "annotations":
                self._annotations_run = False
            elif alias.name == "*":
                self.note(module, node, is_import=True)
                self.facts.stars.append(settled(module))
            else:
                imported = Member(module, alias.name)
                if use := self.note(imported, alias, is_import=True):
                    use.statement_line = node.lineno
                self.scope.bind(alias.asname or alias.name, Settled(imported))

    def _if(self, node: ast.If) -> None:
        is_inverted = isinstance(node.test, ast.UnaryOp) and is_typing_test(node.test.operand)
        if is_inverted or is_typing_test(node.test):
            with self.guarded(typing_only=True):
                self._block(node.orelse if is_inverted else node.body)
            self._block(node.body if is_inverted else node.orelse)
            return
        condition = as_condition(self.value(node.test, "consumed"))
        if isinstance(node.test, ast.Constant) and not node.test.value:
            condition = NEVER
        opposite = negated(condition)
        narrowed = self._narrowed_by(node.test)
        is_negated = isinstance(node.test, ast.UnaryOp)
        taken = self._branch(node.body, condition, None if is_negated else narrowed)
        other = (
            self._branch(node.orelse, opposite, narrowed if is_negated else None)
            if node.orelse
            else {}
        )
        if leaves(node.body):
            self.scope.join([{**(narrowed if is_negated else {}), **other}])
            self.assume(opposite)
        elif leaves(node.orelse):
            self.scope.join([taken])
            self.assume(condition)
        else:
            self.scope.join([taken, other], condition)

    def _narrowed_by(self, test: ast.expr) -> Changes:
        """After `isinstance(x, C)`, `x` is no longer merely what it was declared to be."""
        if isinstance(test, ast.UnaryOp):
            return self._narrowed_by(test.operand)
        if isinstance(test, ast.BoolOp):
            return dict.fromkeys(
                name for operand in test.values for name in self._narrowed_by(operand)
            )
        if (
            not isinstance(test, ast.Call)
            or last_name(test.func) != "isinstance"
            or len(test.args) != 2
        ):
            return {}
        subject, classes = test.args
        if not isinstance(subject, ast.Name):
            return {}
        with self.looking_again():
            return {subject.id: self.annotated(classes, evaluated=True)}

    def _assert(self, node: ast.Assert) -> None:
        self.value(node.test, "consumed")
        if node.msg:
            self.value(node.msg)
        if not isinstance(node.test, ast.UnaryOp):
            self.scope.join([self._narrowed_by(node.test)])

    def _loop(self, node: ast.For | ast.AsyncFor | ast.While) -> None:
        if isinstance(node, ast.While):
            self.value(node.test, "consumed")
        else:
            source = self.value(
                node.iter, "iterated" if isinstance(node, ast.For) else "async-iterated"
            )
            self.assign_items(node.target, source)
        outer = self.loop_start
        self.loop_start = outer or (node.body[0].lineno, 0)
        self.scope.join([self._branch(node.body), {}])
        self.loop_start = outer
        self._block(node.orelse)

    def _with(self, node: ast.With | ast.AsyncWith) -> None:
        caught: set[str] = set()
        for item in node.items:
            manager = item.context_expr
            value = self.value(
                manager, "entered" if isinstance(node, ast.With) else "async-entered"
            )
            if isinstance(manager, ast.Call) and last_name(manager.func) in EXPECTING:
                names = {name for argument in manager.args for name in exception_names(argument)}
                # A test that expects any error is not to be told of one.
                caught |= names if last_name(manager.func) == "suppress" else FALLBACK_ERRORS
            if value:
                method = "__enter__" if isinstance(node, ast.With) else "__aenter__"
                self.note(Supports(settled(value), method), manager)
            if item.optional_vars:
                self.assign(item.optional_vars, Entered(settled(value)) if value else None)
        if caught:
            self.scope.join([self._branch(node.body, caught=self.guard.caught | caught), {}])
        else:
            self._block(node.body)

    def _try(self, node: ast.Try | ast.TryStar) -> None:
        falls_back = [handler for handler in node.handlers if not gives_up(handler.body)]
        handled = {name for handler in falls_back for name in exception_names(handler.type)}
        caught = handled & FALLBACK_ERRORS
        first_use = len(self.facts.uses)
        self.scope.begin_branch()
        around = self.guard.caught - {UNDONE} if ANY_ERROR in caught else self.guard.caught
        undone = {UNDONE} if any(map(leaves_undone, falls_back)) else set()
        with self.guarded(caught=around | caught | (handled & VALUE_ERRORS) | undone):
            self._block(node.body)
        is_twofold = any(mirrors(node.body, handler) for handler in falls_back)
        tried = [
            use
            for use in self.facts.uses[first_use:]
            if use.is_import
            or (
                (is_twofold or caught - IMPORT_ERRORS - {ANY_ERROR})
                and type(use.reference) not in (Lost, Supports)
            )
        ]
        condition = (
            Works(tuple((use.reference, use.arguments) for use in tried[:50]))
            if caught and tried
            else None
        )
        with self.guarded(condition):
            self._block(node.orelse)
        branches = [self.scope.end_branch()]
        for handler in node.handlers:
            error = self.annotated(handler.type, evaluated=True)
            is_fallback = handler in falls_back and bool(
                exception_names(handler.type) & FALLBACK_ERRORS
            )
            opposite = negated(condition) if is_fallback else None
            if opposite and is_twofold and caught == {ANY_ERROR} and not tried[0].is_import:
                opposite = Junction(
                    False, (opposite, Opaque(opposite))
                )  # other errors lead here too
            changes = self._branch(
                handler.body, opposite, {handler.name: error} if handler.name else None
            )
            if not leaves(handler.body):
                branches.append(changes)
            elif is_fallback:
                self.assume(condition)
        self.scope.join(branches, condition)
        self._block(node.finalbody)

    def _match(self, node: ast.Match) -> None:
        subject = self.value(node.subject, "consumed")
        version = version_in(subject)
        branches: list[Changes] = [{}]
        for case in node.cases:
            bound: Changes = {node.subject.id: None} if isinstance(node.subject, ast.Name) else {}
            for pattern in ast.walk(case.pattern):
                if isinstance(pattern, ast.MatchClass | ast.MatchValue):
                    self.value(
                        pattern.cls if isinstance(pattern, ast.MatchClass) else pattern.value
                    )
                elif name := getattr(pattern, "name", None):
                    bound[name] = None
            guard = [ast.Expr(case.guard)] if case.guard else []
            written = case.pattern.value if isinstance(case.pattern, ast.MatchValue) else None
            condition = (written and platform_test(subject, written)) or as_condition(version)
            branches.append(self._branch([*guard, *case.body], condition, bound))
        self.scope.join(branches)
