"""Walk a file's statements in the order in which they run."""

import ast
import re
from collections import deque
from collections.abc import Callable
from typing import Any, NamedTuple

from ..reading.sources import Source
from .conditions import ANY_ERROR, IMPORT_ERRORS, as_condition, exception_names, gives_up, leaves
from .expressions import Expressions, last_name
from .references import FileFacts, Guard, Method, Reference, UserClass, UserFunction
from .scopes import UNSET, Changes, Scope, merged

Function = ast.FunctionDef | ast.AsyncFunctionDef
GLOBAL = re.compile(r"(?m)^[ \t]+(?:global|nonlocal)[ \t]+([\w, ]+)")
FALLBACK_ERRORS = IMPORT_ERRORS | {"AttributeError", "TypeError", ANY_ERROR}
EXPECTING = frozenset({"suppress", "raises", "assertRaises", "assertRaisesRegex"})
TRANSPARENT_DECORATORS = frozenset(
    {"property", "cached_property", "staticmethod", "classmethod", "cache", "lru_cache", "fixture"}
)


class _Deferred(NamedTuple):
    """A function's body runs after the code around it has bound its names."""

    node: Function
    function: UserFunction
    scope: Scope
    cls: UserClass | None
    guard: Guard


def read_facts(source: Source) -> FileFacts:
    walker = _Statements(FileFacts(source.path), source)
    walker.walk(
        source.trees,
        {name.strip() for names in GLOBAL.findall(source.text) for name in names.split(",")},
    )
    return walker.facts


class _Statements(Expressions):
    def __init__(self, facts: FileFacts, source: Source) -> None:
        super().__init__(facts, source.is_document or source.is_fragment)
        self._shows_results = (
            source.is_document or source.path.suffix == ".ipynb" or ">>> " in source.text[:200]
        )
        self._deferred: deque[_Deferred] = deque()
        self._class: UserClass | None = None
        self._annotations_run = True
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
            ast.ClassDef: self._class_definition,
            **dict.fromkeys((ast.FunctionDef, ast.AsyncFunctionDef), self._function_definition),
            **dict.fromkeys((ast.For, ast.AsyncFor, ast.While), self._loop),
            **dict.fromkeys((ast.With, ast.AsyncWith), self._with),
            **dict.fromkeys((ast.Try, ast.TryStar), self._try),
        }

    def walk(self, trees: list[ast.Module], reassigned_elsewhere: set[str]) -> None:
        module = self.scope
        for tree in trees:
            self._block(tree.body)
        self.facts.names = module.current
        module.lasting.update(dict.fromkeys(reassigned_elsewhere))
        while self._deferred:
            self._function_body(self._deferred.popleft())
            self.scope.lasting.update(
                dict.fromkeys(reassigned_elsewhere.intersection(self.scope.lasting))
            )

    def _block(self, body: list[ast.stmt]) -> None:
        for statement in body:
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
            self.assign(target, value)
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
        self.value(node.target)
        if isinstance(node.target, ast.Name):
            self.assign(node.target, None)

    def _return(self, node: ast.Return) -> None:
        if node.value:
            value = self.value(node.value)
            self.scope.results.append(value and value.settled())

    def _import(self, node: ast.Import) -> None:
        for alias in node.names:
            self.note(Reference("module", arg=alias.name), node, is_import=True)
            bound = alias.name if alias.asname else alias.name.partition(".")[0]
            self.scope.bind(alias.asname or bound, Reference("module", arg=bound).settled())

    def _import_from(self, node: ast.ImportFrom) -> None:
        if node.level:
            folders = self.facts.path.parents
            folder = folders[min(node.level, len(folders)) - 1]
            module = Reference("file", arg=folder.joinpath(*(node.module or "").split(".")))
        else:
            module = Reference("module", arg=node.module)
        for alias in node.names:
            if node.module == "__future__" and alias.name == "annotations":
                self._annotations_run = False
            elif alias.name == "*":
                self.note(module, node, is_import=True)
                self.facts.stars.append(module.settled())
            else:
                imported = Reference("attribute", module, alias.name, 1)
                if use := self.note(imported, alias, is_import=True):
                    use.statement_line = node.lineno
                self.scope.bind(alias.asname or alias.name, imported.settled())

    def _if(self, node: ast.If) -> None:
        if last_name(node.test) == "TYPE_CHECKING":
            with self.guarded(typing_only=True):
                self._block(node.body)
            self._block(node.orelse)
            return
        condition = as_condition(self.value(node.test, "consumed"))
        opposite = condition.then("not") if condition else None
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
        noted = len(self.facts.uses)
        narrowed = self.annotated(classes, evaluated=True)
        del self.facts.uses[noted:]  # the test itself has been visited already
        return {subject.id: narrowed}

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
            self.value(node.iter, "iterated" if isinstance(node, ast.For) else "async-iterated")
            self.assign(node.target, None)
        self.scope.join([self._branch(node.body), {}])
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
            if item.optional_vars:
                self.assign(item.optional_vars, value.settled().then("enter") if value else None)
        if caught:
            self.scope.join([self._branch(node.body, caught=self.guard.caught | caught), {}])
        else:
            self._block(node.body)

    def _try(self, node: ast.Try | ast.TryStar) -> None:
        falls_back = [handler for handler in node.handlers if not gives_up(handler.body)]
        caught = {
            name for handler in falls_back for name in exception_names(handler.type)
        } & FALLBACK_ERRORS
        first_use = len(self.facts.uses)
        self.scope.begin_branch()
        with self.guarded(caught=self.guard.caught | caught):
            self._block(node.body)
        tried = [
            use
            for use in self.facts.uses[first_use:]
            if use.is_import or caught - IMPORT_ERRORS - {ANY_ERROR}
        ]
        condition = (
            Reference("works", None, tuple((use.reference, use.arguments) for use in tried[:50]))
            if caught and tried
            else None
        )
        with self.guarded(condition):
            self._block(node.orelse)
        branches = [self.scope.end_branch()]
        for handler in node.handlers:
            if handler.type:
                self.value(handler.type)
            is_fallback = handler in falls_back and bool(
                exception_names(handler.type) & FALLBACK_ERRORS
            )
            opposite = condition.then("not") if condition and is_fallback else None
            changes = self._branch(
                handler.body, opposite, {handler.name: None} if handler.name else None
            )
            if not leaves(handler.body):
                branches.append(changes)
            elif is_fallback:
                self.assume(condition)
        self.scope.join(branches, condition)
        self._block(node.finalbody)

    def _match(self, node: ast.Match) -> None:
        self.value(node.subject, "consumed")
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
            branches.append(self._branch([*guard, *case.body], narrowed=bound))
        self.scope.join(branches)

    def _skipped_when(self, decorators: list[ast.expr]) -> Reference | None:
        """The condition under which a test with these decorators runs."""
        runs = None
        for decorator in decorators:
            name = last_name(decorator.func).lower() if isinstance(decorator, ast.Call) else ""
            if (
                isinstance(decorator, ast.Call)
                and name in ("skipif", "skipunless")
                and decorator.args
            ):
                condition = as_condition(self.value(decorator.args[0]))
                runs = condition.then("not") if condition and name == "skipif" else condition
            else:
                self.value(decorator)
        return runs

    def _class_definition(self, node: ast.ClassDef) -> None:
        bases = [base.value if isinstance(base, ast.Subscript) else base for base in node.bases]
        values = [self.value(base) for base in bases]
        kept = [
            value and value.settled()
            for base, value in zip(bases, values, strict=True)
            if last_name(base) not in ("object", "Generic", "ABC")
        ]
        with self.guarded(self._skipped_when(node.decorator_list)):
            cls = UserClass(
                node.name, node.lineno, self.guard, kept, bool(node.decorator_list or node.keywords)
            )
            cls.declares_abstract = "ABC" in map(last_name, bases)
            outer, self._class = self._class, cls
            # A class body is no scope for the functions in it, so what it binds does not last.
            self.scope.begin_branch()
            lasting, self.scope.lasting = self.scope.lasting, {}
            self._block(node.body)
            self.scope.lasting = lasting
            cls.members.update(self.scope.end_branch())
            self._class = outer
        self.facts.classes.append(cls)
        self.facts.defined.add(node.name)
        self.scope.bind(node.name, Reference("class", arg=cls))

    def _function_definition(self, node: Function) -> None:
        names = {
            last_name(getattr(decorator, "func", decorator)) for decorator in node.decorator_list
        }
        is_property = any(name.endswith("property") for name in names)
        function = UserFunction(
            self.facts.path, isinstance(node, ast.AsyncFunctionDef), is_property, "fixture" in names
        )
        arguments = node.args
        for default in filter(None, (*arguments.defaults, *arguments.kw_defaults)):
            self.value(default)
        with self.guarded(self._skipped_when(node.decorator_list), caught=frozenset()):
            function.result = self.annotated(node.returns, self._annotations_run)
            self._deferred.append(_Deferred(node, function, self.scope, self._class, self.guard))
        if self._class is not None:
            self._class.declares_abstract |= "abstractmethod" in names
            if not names - {"override"}:
                self._class.methods[node.name] = _describe_method(node)
        self.facts.defined.add(node.name)
        if not names & {"setter", "deleter"}:
            self.scope.bind(
                node.name,
                Reference("function", arg=function) if names <= TRANSPARENT_DECORATORS else None,
            )

    def _function_body(self, deferred: _Deferred) -> None:
        node, function, outer, cls, self.guard = deferred
        self.scope, self._class = Scope(outer, cls or outer.cls), None
        arguments = node.args
        named = [*arguments.posonlyargs, *arguments.args, *arguments.kwonlyargs]
        values = {
            argument.arg: self.annotated(argument.annotation, self._annotations_run)
            or self._fixture(argument.arg)
            for argument in named
        }
        decorators = set(map(last_name, node.decorator_list))
        if cls is not None and named and "staticmethod" not in decorators:
            owner = Reference("class", arg=cls)
            values[named[0].arg] = (
                owner
                if "classmethod" in decorators or node.name == "__new__"
                else owner.then("instance")
            )
        values.update(
            dict.fromkeys(
                argument.arg for argument in (arguments.vararg, arguments.kwarg) if argument
            )
        )
        for name, value in values.items():
            self.scope.bind(name, value)
        self._block(node.body)
        if node.returns is None and self.scope.results:
            function.result = UNSET
            for result in self.scope.results:
                function.result = merged(function.result, result)

    def _fixture(self, name: str) -> Reference | None:
        value = self.facts.names.get(name)
        return (
            value.then("call")
            if value and value.op == "function" and value.arg.is_fixture
            else None
        )


def _describe_method(node: Function) -> Method:
    arguments = node.args
    keywords = frozenset(argument.arg for argument in (*arguments.args, *arguments.kwonlyargs))
    positional = len(arguments.posonlyargs) + len(arguments.args) - 1
    return Method(
        node.lineno,
        isinstance(node, ast.AsyncFunctionDef),
        None if arguments.kwarg else keywords,
        None if arguments.vararg else positional,
    )
