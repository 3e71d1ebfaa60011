"""Work out what a call refers to, and what becomes of its arguments.

Some calls reach a name through a string, or look at a library rather than use it.
"""

import ast
import builtins
import re
from abc import ABC, abstractmethod

from .conditions import (
    OTHER_PART,
    PARSER_NAME,
    PYTHON_VERSION,
    as_condition,
    cut,
    named_version_test,
    negated,
    platform_test,
    version_in,
    works,
)
from .nodes import arguments_of, is_one_of, last_name, string_of
from .recording import UNSET, PassedValue, Recorder, Usage, Use, is_traceable
from .references import (
    Called,
    Condition,
    Container,
    Either,
    Imported,
    InstanceOf,
    Lost,
    Member,
    Opaque,
    Reference,
    Super,
    UserClass,
    VersionOf,
    bounded,
    dotted,
    one_of,
    settled,
    start_of,
)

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
BY_NAME = frozenset(
    {
        "signature",
        "getfullargspec",
        "version",
        "get_distribution",
        "import_module",
        "find_spec",
        "importorskip",
        "patch",
        "object",
        "setattr",
        "delattr",
        "startswith",
    }
)
# With no callee known, the last four may be methods of pytest's fixtures.
BUILTINS_BY_NAME = frozenset(
    {"super", "hasattr", "getattr", "vars", "dir", "setattr", "delattr", "patch", "object"}
)
DOTTED = re.compile(r"[^\W\d]\w*(\.[^\W\d]\w*)*")


class CallWalker(Recorder, ABC):
    """Turns calls into references."""

    _last_call: tuple[ast.AST, Use] | None = None

    @abstractmethod
    def value(self, node: ast.AST, usage: Usage = "passed") -> Reference | None: ...

    @abstractmethod
    def annotated(self, node: ast.expr | None, evaluated: bool) -> Reference | None: ...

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
            special = _called_by_name(self, name, node, callee, values)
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
            self._note_passed(node, callee, [*values, *keywords], is_stored=name in STORING_METHODS)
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

    def _note_passed(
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
                self.facts.passed_values.append(
                    PassedValue(self.use_at(value, argument), callee, slot)
                )


def made_from(values: list[Reference | None]) -> Reference | None:
    """The result of some operation on these values, which is not followed."""
    for value in values:
        if version := version_in(value):
            return cut(version, OTHER_PART)
        if isinstance(value, Condition):
            return Opaque(value)
        if is_traceable(value):
            return value if type(value) is Lost else Lost(settled(value))
    return None


def _runs_if(mark: str, values: list[Reference | None]) -> Reference | None:
    """The condition under which a test that has this mark must pass."""
    condition = as_condition(values[0]) if values else None
    return condition if mark == "skipUnless" else negated(condition)


def _top(reference: Reference) -> str:
    return (dotted(start_of(reference)) or "").partition(".")[0]


def _called_by_name(
    recorder: Recorder,
    name: str,
    node: ast.Call,
    callee: Reference | None,
    values: list[Reference | None],
) -> Reference | None:
    """What `getattr`, `import_module`, `patch` and the like give; UNSET for any other call."""
    texts = [string_of(argument) for argument in node.args] + [None, None]
    subject, origin = next(iter(values), None), dotted(callee) or ""
    member = Member(subject, texts[1]) if subject and texts[1] else None
    path = texts[0] if texts[0] and DOTTED.fullmatch(texts[0]) else None
    is_builtin = callee is None and isinstance(node.func, ast.Name)
    if name == "super" and is_builtin:
        return Super(recorder.scope.cls, recorder.scope.on_class) if recorder.scope.cls else None
    if name in ("hasattr", "getattr") and texts[1] and (name == "hasattr" or len(values) > 2):
        recorder.facts.probed.add(texts[1])
    if name == "startswith":
        test = (
            platform_test(callee.base, node.args[0])
            if type(callee) is Member and node.args
            else None
        )
        return test or UNSET
    if name == "hasattr":
        is_filter = any(is_one_of(argument, recorder.scope.looped) for argument in node.args)
        return works(member) or (Opaque(subject) if subject and not is_filter else None)
    if name == "getattr":
        if member is None:
            return Lost(settled(subject)) if subject else None
        if len(values) == 2:
            recorder.note(member, node, node.args[1])
            return member
        found = works(member)
        return version_in(member) or (
            Either(found, member and settled(member), values[-1]) if found else None
        )
    if name == "setattr" and is_builtin and texts[1]:
        recorder.assign_attribute(subject, texts[1], None, node)
    elif name == "setattr" and is_builtin and subject:
        recorder.facts.opened.append(subject)
    elif name == "vars" and is_builtin and subject:
        return Member(subject, "__dict__")
    elif (
        name in ("signature", "getfullargspec", "dir")
        and subject
        and (is_builtin or origin.startswith("inspect"))
    ):
        return Opaque(subject)
    elif (
        name in ("version", "get_distribution")
        and texts[0]
        and re.match("importlib|pkg_resources", origin)
    ):
        return VersionOf(Imported(texts[0]))
    elif name in ("import_module", "find_spec", "importorskip") and path:
        recorder.facts.imports.add(path)
        return _dynamic_import(recorder, name, Imported(path), node)
    elif name in ("patch", "object", "setattr", "delattr") and _is_patching(node, origin):
        if path:  # the patch imports as much of it as is a module
            recorder.facts.imports.add(path)
        target = _from_path(path) if path else member
        if any(keyword.arg in ("create", "raising") for keyword in node.keywords):
            if type(target) is Member and name != "delattr":
                recorder.assign_attribute(target.base, target.name, None, node)
        elif target:
            recorder.note(target, node, node.args[0 if path else 1])
        return None
    return UNSET


def _dynamic_import(
    recorder: Recorder, name: str, module: Reference, node: ast.Call
) -> Reference | None:
    if name == "find_spec":
        return works(module)
    if name == "importorskip":
        recorder.assume(works(module))
    else:
        recorder.note(module, node, node.args[0], is_import=True)
    return settled(module)


def _is_patching(node: ast.Call, origin: str) -> bool:
    """Whether it is mock's or pytest's way to replace a name, which by default must be there."""
    written = ast.unparse(node.func) if isinstance(node.func, ast.Attribute) else ""
    return bool(re.search(r"mock(er)?\.patch(\.object)?$|^monkeypatch\.", origin or written))


def _from_path(path: str) -> Reference | None:
    first, *rest = path.split(".")
    reference: Reference = Imported(first)
    for name in rest:
        reference = Member(reference, name)
    return bounded(reference)
