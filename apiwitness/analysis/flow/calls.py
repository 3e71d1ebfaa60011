"""Work out what a call refers to, and what becomes of its arguments."""

import ast
import builtins
from abc import abstractmethod

from .annotations import Annotations
from .conditions import as_condition, negated
from .containers import made_from
from .facts import Handover, Usage, Use
from .nodes import arguments_of, last_name
from .recording import is_traceable
from .references import (
    Called,
    Container,
    InstanceOf,
    Lost,
    Member,
    Opaque,
    Reference,
    UserClass,
    VersionOf,
    dotted,
    one_of,
    settled,
    start_of,
)
from .reflection import BUILTINS_BY_NAME, BY_NAME, called_by_name
from .scopes import UNSET
from .versions import OTHER_PART, PARSER_NAME, PYTHON_VERSION, cut, named_version_test, version_in

BUILTINS = frozenset(dir(builtins))
# These use their argument's value, so a coroutine there is a mistake.
CONSUMERS = frozenset(
    {"print", "len", "str", "int", "float", "bool", "list", "dict", "set", "tuple", "sorted", "sum"}
)
# Whatever these are given, the result is none of a library's.
PLAIN_RESULTS = frozenset(
    {
        "print",
        "len",
        "str",
        "repr",
        "int",
        "float",
        "bool",
        "isinstance",
        "issubclass",
        "range",
        "open",
    }
)
STORING_METHODS = frozenset(
    {"append", "appendleft", "add", "insert", "extend", "setdefault", "put"}
)
SKIPPING = frozenset({"skipif", "skipIf", "skipUnless", "xfail"})


class CallWalker(Annotations):
    """Turns calls into references."""

    _last_call: tuple[ast.AST, Use] | None = None

    @abstractmethod
    def _chain(self, node: ast.expr, usage: Usage = "consumed") -> Reference | None: ...

    def call_at(self, node: ast.AST) -> Use | None:
        """The use that was noted for a call that has just been visited."""
        return self._last_call[1] if self._last_call and self._last_call[0] is node else None

    def _call(self, node: ast.Call, usage: Usage) -> Reference | None:
        callee = self._chain(node.func)
        name = last_name(node.func)
        is_builtin = callee is None and type(node.func) is ast.Name and name in BUILTINS
        passed: Usage = "consumed" if is_builtin and name in CONSUMERS else "passed"
        values = [self.value(argument, passed) for argument in node.args]
        keywords = [self.value(keyword.value) for keyword in node.keywords]
        if callee is None and not (name in BUILTINS_BY_NAME or any(values) or any(keywords)):
            return None
        if name == "cast" and node.args and (dotted(callee) or "").startswith("typing"):
            return self.annotated(node.args[0], evaluated=False)
        if name in (BUILTINS_BY_NAME if callee is None else BY_NAME):
            special = called_by_name(self, name, node, callee, values)
            if special is not UNSET:
                if not is_traceable(callee):
                    self.note(callee, node.func)
                return special
        if type(callee) is VersionOf or type(callee) is Opaque:
            return callee
        if use := self.note(callee, node):
            use.arguments, use.usage = arguments_of(node), usage
            use.line = node.func.end_lineno or node.lineno
            self._last_call = node, use
        if not is_builtin and (any(values) or any(keywords)):
            self._hand_over(node, callee, [*values, *keywords], is_stored=name in STORING_METHODS)
        if test := _runs_if(name, values) if name in SKIPPING else named_version_test(name, node):
            return test
        if dotted(callee) in ("platform.python_version", "platform.python_version_tuple"):
            return PYTHON_VERSION
        if not any(values):
            return Called(settled(callee)) if callee else None
        if version := next(filter(None, map(version_in, values)), None):
            is_whole = is_builtin or (len(values) == 1 and PARSER_NAME.search(name))
            if is_whole or not is_traceable(callee) or _top(callee) != _top(version):
                return version if is_whole else cut(version, OTHER_PART)
        if is_traceable(callee):
            return Called(settled(callee))
        if is_builtin and name in PLAIN_RESULTS:
            return as_condition(values[0]) if name == "bool" else None
        # The standard library may hand back what it is given, as `copy` and `sorted` do.
        made = made_from(values) if is_builtin or callee else None
        if type(made) is Lost and callee and self.facts.with_standard:
            return one_of((made, Called(settled(callee))))  # or make an object of its own from it
        return made or (Called(callee) if callee else None)

    def _hand_over(
        self,
        node: ast.Call,
        callee: Reference | None,
        values: list[Reference | None],
        is_stored: bool,
    ) -> None:
        given: list[ast.expr | ast.keyword] = [*node.args, *node.keywords]
        for at, (argument, value) in enumerate(zip(given, values, strict=True)):
            is_self = type(value) is InstanceOf and type(value.base) is UserClass
            if is_self or not is_traceable(value):
                continue
            if is_stored and (type(callee) is not Member or type(callee.base) is Container):
                self.lose(value, argument)
            elif callee is None or is_traceable(callee):
                slot = (argument.arg or "") if isinstance(argument, ast.keyword) else at
                self.facts.handovers.append(Handover(self.use_at(value, argument), callee, slot))


def _runs_if(mark: str, values: list[Reference | None]) -> Reference | None:
    """The condition under which a test that has this mark must pass."""
    condition = as_condition(values[0]) if values else None
    return condition if mark == "skipUnless" else negated(condition)


def _top(reference: Reference) -> str:
    return (dotted(start_of(reference)) or "").partition(".")[0]
