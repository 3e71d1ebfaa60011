"""Walk a whole file: its statements, its classes, and then its functions' bodies."""

import ast
import re
from collections import deque
from typing import NamedTuple

from ..reading.sources import Source
from .calls import SKIPPING
from .conditions import as_condition
from .nodes import Function, last_name, method_of
from .recording import FileFacts, Variables, is_traceable
from .references import (
    NEVER,
    Called,
    Condition,
    Guard,
    InstanceOf,
    Junction,
    Reference,
    UserClass,
    UserFunction,
    one_of,
    settled,
)
from .statements import Statements

GLOBAL = re.compile(r"(?m)^[ \t]+(?:global|nonlocal)[ \t]+([\w, ]+)")
TRANSPARENT_DECORATORS = frozenset(
    {"property", "cached_property", "staticmethod", "classmethod", "cache", "lru_cache", "fixture"}
)
NOT_EXPECTED_TO_PASS = ("skip", "xfail", "expectedFailure")
IMPLICIT_CLASS_METHODS = ("__new__", "__init_subclass__", "__class_getitem__")


class _Deferred(NamedTuple):
    """A function's body runs after the code around it has bound its names."""

    node: Function
    function: UserFunction
    scope: Variables
    cls: UserClass | None
    guard: Guard


def read_facts(source: Source, with_standard: bool) -> FileFacts:
    """A file's uses and definitions. To save memory, its trees are then dropped."""
    walker = _Definitions(FileFacts(source.path, with_standard), source)
    shared = {name.strip() for names in GLOBAL.findall(source.text) for name in names.split(",")}
    try:
        walker.walk(source.trees, shared)
    except RecursionError:
        source.problem = "it is nested too deeply"
        return FileFacts(source.path)
    finally:
        source.trees, source.parsed = [], {}
    return walker.facts


class _Definitions(Statements):
    def __init__(self, facts: FileFacts, source: Source) -> None:
        super().__init__(facts, source)
        self._deferred: deque[_Deferred] = deque()
        self._statements[ast.ClassDef] = self._class_definition
        for kind in (ast.FunctionDef, ast.AsyncFunctionDef):
            self._statements[kind] = self._function_definition

    def walk(self, trees: list[ast.Module], reassigned_elsewhere: set[str]) -> None:
        module, self._shared = self.scope, reassigned_elsewhere
        for tree in trees:
            self._block(tree.body)
        self.facts.names = module.current
        module.lasting.update(dict.fromkeys(reassigned_elsewhere))
        while self._deferred:
            self._function_body(self._deferred.popleft())
            self.scope.lasting.update(
                dict.fromkeys(reassigned_elsewhere.intersection(self.scope.lasting))
            )

    def _runs_when(self, decorators: list[ast.expr]) -> Reference | None:
        """The condition under which a test with these decorators runs."""
        conditions: list[Reference] = []
        for decorator in decorators:
            value = self.value(decorator)
            is_call = isinstance(decorator, ast.Call)
            name = last_name(decorator.func if isinstance(decorator, ast.Call) else decorator)
            has_test = isinstance(decorator, ast.Call) and decorator.args and name != "skip"
            if (name in NOT_EXPECTED_TO_PASS and not has_test) or _always_skips(name, decorator):
                conditions.append(NEVER)
            elif isinstance(value, Condition) or (not is_call and (value := as_condition(value))):
                conditions.append(value)  # a mark may be kept in a variable
        return Junction(True, tuple(conditions)) if conditions else None

    def _class_definition(self, node: ast.ClassDef) -> None:
        bases = [base.value if isinstance(base, ast.Subscript) else base for base in node.bases]
        values = [self.value(base) for base in bases]
        kept = [
            value and settled(value)
            for base, value in zip(bases, values, strict=True)
            if last_name(base) not in ("object", "Generic", "ABC")
        ]
        with self.guarded(self._runs_when(node.decorator_list)):
            cls = UserClass(
                node.name, node.lineno, self.guard, kept, bool(node.decorator_list or node.keywords)
            )
            cls.declares_abstract = "ABC" in map(last_name, bases)
            cls.annotated = frozenset(
                last_name(s.target) for s in node.body if type(s) is ast.AnnAssign
            )
            outer, self._class = self._class, cls
            # A class body is no scope for the functions in it, so what it binds does not last.
            self.scope.begin_branch()
            lasting, self.scope.lasting = self.scope.lasting, {}
            self._block(node.body)
            self.scope.lasting = lasting
            cls.members.update(self.scope.end_branch())
            cls.declared = frozenset(cls.members)
            self._class = outer
        self.facts.classes.append(cls)
        self.facts.defined.add(node.name)
        self.scope.bind(node.name, cls)

    def _function_definition(self, node: Function) -> None:
        names = {
            last_name(getattr(decorator, "func", decorator)) for decorator in node.decorator_list
        }
        is_property = any(name.endswith("property") for name in names)
        function = UserFunction(
            self.facts.path,
            isinstance(node, ast.AsyncFunctionDef),
            is_property,
            "fixture" in names,
            node.name.startswith("test"),
        )
        arguments = node.args
        for default in filter(None, (*arguments.defaults, *arguments.kw_defaults)):
            self.value(default)
        stores = len(self.facts.stores)
        runs = self._runs_when(node.decorator_list)
        for patch in self.facts.stores[stores:]:  # a decorator's patch holds while the body runs
            patch.guard = patch.guard._replace(within=function)
        with self.guarded(runs, caught=frozenset()):
            function.result = self.annotated(node.returns, self._annotations_run)
            self._deferred.append(_Deferred(node, function, self.scope, self._class, self.guard))
        # The body's guards are noted later, and end with it.
        self.facts.guards.append(((node.end_lineno or node.lineno) + 1, self.guard))
        if self._class is not None:
            self._class.declares_abstract |= "abstractmethod" in names
            if not names - {"override"}:
                self._class.methods[node.name] = method_of(node)
        self.facts.defined.add(node.name)
        if not names & {"setter", "deleter"}:
            self.scope.bind(node.name, function if names <= TRANSPARENT_DECORATORS else None)

    def _function_body(self, deferred: _Deferred) -> None:
        node, function, outer, cls, guard = deferred
        self.guard = guard._replace(within=function)
        self.scope, self._class = Variables(outer, cls or outer.cls), None
        arguments = node.args
        named = [*arguments.posonlyargs, *arguments.args, *arguments.kwonlyargs]
        values = {
            argument.arg: self.annotated(argument.annotation, self._annotations_run)
            or self._fixture(argument.arg)
            for argument in named
        }
        decorators = set(map(last_name, node.decorator_list))
        self._loses_results = not decorators <= TRANSPARENT_DECORATORS
        is_bound = cls is not None and "staticmethod" not in decorators
        function.annotated = frozenset(
            slot
            for at, argument in enumerate(named[is_bound:])
            if values[argument.arg] is not None
            for slot in (at, argument.arg)
        )
        if cls is not None and named and is_bound:
            self.scope.on_class = "classmethod" in decorators or node.name in IMPLICIT_CLASS_METHODS
            values[named[0].arg] = cls if self.scope.on_class else InstanceOf(cls)
        values.update(
            dict.fromkeys(
                argument.arg for argument in (arguments.vararg, arguments.kwarg) if argument
            )
        )
        for name, value in values.items():
            self.scope.bind(name, value)
        self._block(node.body)
        if not is_traceable(function.result) and self.scope.results:
            function.result = one_of(self.scope.results)

    def _fixture(self, name: str) -> Reference | None:
        value = self.facts.names.get(name)
        return Called(value) if type(value) is UserFunction and value.is_fixture else None


def _always_skips(name: str, mark: ast.expr) -> bool:
    """Whether the condition of a mark is written out, as in `skipif(True)`."""
    test = mark.args[0] if name in SKIPPING and isinstance(mark, ast.Call) and mark.args else None
    return isinstance(test, ast.Constant) and test.value is (name != "skipUnless")
