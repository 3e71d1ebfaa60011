"""Follow a module or class body, statement by statement, to the names that it binds.

A name maps to a list of bindings, latest last: source alone cannot tell which branch of an `if`
or `try` runs. A binding's `when` says why it may be missing at run time.
"""

import ast

from .forwarding import twins_of
from .functions import Surroundings, describe_function
from .notices import decorator_notices, deprecation_of, value_notices
from .syntax import (
    Data,
    Function,
    annotation_of,
    body_nodes,
    compact,
    docstring_of,
    dotted,
    keyword_of,
    last_name,
    string_of,
    text_of,
    walk,
)

CONDITIONAL = "conditional"
TYPE_CHECKING = "type-checking"
FIELD_MAKERS = frozenset({"Field", "field", "ib", "attrib", "PrivateAttr"})
BLOCKS = ("body", "handlers", "cases", "orelse", "finalbody")

CONSTRUCTORS = ("__init__", "__post_init__", "__attrs_post_init__", "model_post_init")
MAY_ASSIGN = frozenset({ast.Attribute, ast.Subscript, ast.Call, ast.Assign, ast.AnnAssign})


class Body:
    """The names that one module or class body binds."""

    def __init__(self, file: Surroundings, class_name: str | None = None) -> None:
        self.bindings: dict[str, list[Data]] = {}
        self.stars: list[Data] = []
        self.deleted: set[str] = set()
        self.methods: list[Function] = []
        self._file = file
        self._class_name = class_name

    def read(self, body: list[ast.stmt], when: str | None = None) -> None:
        """Take in some statements, which run only `when` that holds."""
        for statement, following in zip(body, [*body[1:], None], strict=False):
            if isinstance(statement, Function):
                self._read_function(statement, when)
            elif isinstance(statement, ast.ClassDef):
                self.bind(statement.name, _describe_class(statement, self._file), when)
            elif isinstance(statement, ast.Import | ast.ImportFrom):
                self._read_import(statement, when)
            elif isinstance(statement, ast.Assign | ast.AnnAssign):
                self._read_assignment(statement, docstring_of(following), when)
            elif type(statement).__name__ == "TypeAlias":  # from 3.12
                name, value = (getattr(statement, field) for field in ("name", "value"))
                alias = {"line": statement.lineno, "default": text_of(value)}
                self.bind(
                    name.id, {"kind": "attribute", "doc": docstring_of(following), **alias}, when
                )
            elif isinstance(statement, ast.Delete):
                self._read_deletion(statement, when)
            elif isinstance(statement, ast.If):
                self._read_if(statement, when)
            else:
                self._read_other(statement, when)

    def note_twins(self) -> None:
        """Give each deprecated function the names of its copies, once all has been read."""
        for node in self.methods:
            found = self._latest(node.name)
            is_deprecated = "deprecated" in found and found.get("line") == node.lineno
            if is_deprecated and "delegation" not in found:
                found.update(compact({"twins": twins_of(node, self.methods)}))

    def bind(self, name: str, binding: Data, when: str | None) -> None:
        """Bind a name. Only a binding that is sure to run replaces the earlier ones."""
        name = mangle(name, self._class_name)
        earlier = self.bindings.get(name, []) if when else []
        self.bindings[name] = [*earlier, compact({**binding, "when": when})]

    def _latest(self, name: str) -> Data:
        return self.bindings.get(mangle(name, self._class_name), [{}])[-1]

    def _read_function(self, node: Function, when: str | None) -> None:
        self.methods.append(node)
        for default in node.args.defaults:
            if isinstance(default, ast.NamedExpr):
                self._bind_stored(default, node.lineno, when)
        latest = self._latest(node.name)
        decorators = {dotted(decorator) for decorator in node.decorator_list}
        if latest and decorators & {f"{node.name}.setter", f"{node.name}.deleter"}:
            return
        function = describe_function(node, self._class_name is not None, self._file)
        if latest.get("overload"):
            self.bindings[mangle(node.name, self._class_name)].pop()
            function["overloads"] = latest["overloads"]
            function["doc"] = function.get("doc") or latest.get("doc")
        if function.get("overload"):
            signature = {
                key: function[key] for key in ("parameters", "annotation") if key in function
            }
            function["overloads"] = [*function.get("overloads", []), signature]
        self.bind(node.name, function, when)

    def _read_import(self, node: ast.Import | ast.ImportFrom, when: str | None) -> None:
        for alias in node.names:
            binding: Data = {"kind": "import", "line": node.lineno}
            if isinstance(node, ast.Import):
                name = alias.asname or alias.name.partition(".")[0]
                binding["module"] = alias.name if alias.asname else name
            else:
                name = alias.asname or alias.name
                binding.update(module=node.module, level=node.level, name=alias.name)
            if name == "*":
                self.stars.append({**binding, "when": when})
            else:
                self.bind(name, {**binding, "explicit": alias.asname == alias.name}, when)

    def _read_assignment(
        self, node: ast.Assign | ast.AnnAssign, doc: str | None, when: str | None
    ) -> None:
        annotation = annotation_of(node.annotation) if isinstance(node, ast.AnnAssign) else None
        for target in node.targets if isinstance(node, ast.Assign) else [node.target]:
            if not isinstance(target, ast.Name):
                self._bind_stored(target, node.lineno, when)
                continue
            latest = self._latest(target.id)
            binding: Data = {"kind": "attribute", "line": node.lineno, "doc": doc}
            binding["annotation"] = annotation or latest.get("annotation")
            if node.value is None:
                if not latest:
                    self.bind(target.id, {**binding, "unassigned": True}, when)
            elif latest.get("kind") in ("function", "class") and _wraps(node.value, target.id):
                latest["decorators"] = [last_name(node.value), *latest.get("decorators", [])]
                if notices := value_notices(node.value, self._file.variables):
                    latest["notices"] = [*notices, *latest.get("notices", [])]
            elif dotted(node.value) != target.id or not latest:
                binding["notices"] = value_notices(node.value, self._file.variables)
                self.bind(target.id, {**binding, **_describe_value(node.value, doc)}, when)

    def _read_deletion(self, node: ast.Delete, when: str | None) -> None:
        for target in walk(node.targets):
            if isinstance(target, ast.Name) and isinstance(target.ctx, ast.Del):
                self.deleted.add(target.id)
                # Kept, since what the scope has already made may refer to it.
                for binding in self.bindings.get(target.id, []):
                    binding["when"] = CONDITIONAL if when else "deleted"

    def _read_if(self, node: ast.If, when: str | None) -> None:
        test, body, otherwise = node.test, node.body, node.orelse
        if isinstance(test, ast.UnaryOp) and isinstance(test.op, ast.Not):
            test, body, otherwise = test.operand, otherwise, body
        if last_name(test) in ("TYPE_CHECKING", "MYPY"):
            self.read(body, TYPE_CHECKING)
        elif text_of(test) not in ("__name__ == '__main__'", "'__main__' == __name__"):
            self._bind_stored(test, node.lineno, when or CONDITIONAL)
            self.read(body, when or CONDITIONAL)
        self.read(otherwise, when or CONDITIONAL)

    def _read_other(self, node: ast.AST, when: str | None) -> None:
        """Loops, `with`, `try`, `match`, type aliases and `:=`."""
        line = getattr(node, "lineno", 0)
        has_blocks = any(hasattr(node, block) for block in BLOCKS)
        when = when or (CONDITIONAL if has_blocks or isinstance(node, ast.AugAssign) else None)
        for field, value in ast.iter_fields(node):
            if field in ("handlers", "cases"):
                for clause in value:
                    self._read_other(clause, when)
            elif field in BLOCKS:
                self.read(value, when)
            else:
                for part in value if isinstance(value, list) else [value]:
                    if isinstance(part, ast.AST):
                        self._bind_stored(part, line, when)

    def _bind_stored(self, node: ast.AST, line: int, when: str | None) -> None:
        nodes = walk([node], into_scopes=False)
        loops = [inner.target for inner in nodes if isinstance(inner, ast.comprehension)]
        local = set(walk(loops))
        for inner in nodes:
            if (
                isinstance(inner, ast.Name)
                and isinstance(inner.ctx, ast.Store)
                and inner not in local
            ):
                self.bind(inner.id, {"kind": "attribute", "line": line}, when)


def mangle(name: str, class_name: str | None) -> str:
    """A name as Python stores it inside a class."""
    if class_name and class_name.strip("_") and name.startswith("__") and not name.endswith("__"):
        return f"_{class_name.lstrip('_')}{name}"
    return name


def _wraps(value: ast.expr, name: str) -> bool:
    """`f = wrap(f)` is a decorator written the long way."""
    return isinstance(value, ast.Call) and any(dotted(argument) == name for argument in value.args)


def _describe_value(value: ast.expr, doc: str | None) -> Data:
    described: Data = {"default": text_of(value), "alias": dotted(value)}
    if not isinstance(value, ast.Call):
        return described
    if last_name(value) not in FIELD_MAKERS:
        return {**described, "made_by": dotted(value.func)}
    default = keyword_of(value, "default") or next(iter(value.args), None)
    factory = keyword_of(value, "default_factory") or keyword_of(value, "factory")
    text = None if text_of(default) == "..." else text_of(default)
    if factory is not None:
        text = text_of(factory.body) if isinstance(factory, ast.Lambda) else f"{text_of(factory)}()"
    description = keyword_of(value, "description")
    described_as = docstring_of(ast.Expr(description)) if description else None
    return {"default": text, "doc": doc or described_as}


def _describe_class(node: ast.ClassDef, file: Surroundings) -> Data:
    scope = Body(file, node.name)
    scope.read(node.body)
    scope.note_twins()
    assigned, assigns_unknown = read_instance_attributes(scope.methods)
    doc = docstring_of(node.body[0])
    bases = [base.value if isinstance(base, ast.Subscript) else base for base in node.bases]
    return {
        "kind": "class",
        "name": node.name,
        "line": node.lineno,
        "doc": doc,
        "bases": [dotted(base) or "?" for base in bases],
        "decorators": [last_name(decorator) for decorator in node.decorator_list],
        "deprecated": deprecation_of(node, doc)
        or scope.bindings.get("__init__", [{}])[-1].get("warns"),
        "notices": decorator_notices(node, file.variables),
        "members": scope.bindings,
        "assigned": {mangle(name, node.name): found for name, found in assigned.items()},
        "assigns_unknown": assigns_unknown,
        "dynamic": any(
            last_name(inner) in ("locals", "vars", "exec")
            for inner in walk(node.body, into_scopes=False)
            if isinstance(inner, ast.Call)
        ),
    }


def read_instance_attributes(methods: list[Function]) -> tuple[dict[str, Data], bool]:
    """The attributes that methods put on instances, and whether any has a computed name."""
    found: dict[str, Data] = {}
    assigns_unknown = False
    for method in sorted(methods, key=lambda method: method.name not in CONSTRUCTORS):
        arguments = [*method.args.posonlyargs, *method.args.args]
        if not arguments or "staticmethod" in map(last_name, method.decorator_list):
            continue
        owner = "self" if method.name == "__new__" else arguments[0].arg
        nodes = [node for node in body_nodes(method) if type(node) in MAY_ASSIGN]
        names = _assigned_names(nodes, owner)
        if method.name not in ("__setstate__", "__getstate__", "__copy__", "__deepcopy__"):
            assigns_unknown = assigns_unknown or any(name is None for name, _ in names)
        details = _details(method, nodes, owner) if names else {}
        for name, line in sorted(names, key=lambda pair: pair[1]):
            if name is not None:
                _merge(found, name, {"line": line, **details.get(name, {})})
    return found, assigns_unknown


def _assigned_names(nodes: list[ast.AST], owner: str) -> list[tuple[str | None, int]]:
    names: list[tuple[str | None, int]] = []
    for node in nodes:
        if isinstance(node, ast.Attribute):
            if isinstance(node.ctx, ast.Store) and dotted(node.value) == owner:
                names.append(
                    (None if node.attr in ("__dict__", "__class__") else node.attr, node.lineno)
                )
            elif node.attr in ("update", "setdefault") and _is_dict_of(node.value, owner):
                names.append((None, node.lineno))
        elif isinstance(node, ast.Subscript):
            if isinstance(node.ctx, ast.Store) and _is_dict_of(node.value, owner):
                names.append((string_of(node.slice), node.lineno))
        elif isinstance(node, ast.Call) and len(node.args) == 3:
            is_setter = last_name(node) in ("setattr", "__setattr__")
            if is_setter and dotted(node.args[0]) == owner:
                names.append((string_of(node.args[1]), node.lineno))
    return [(name, line) for name, line in names if name is None or name.isidentifier()]


def _is_dict_of(node: ast.expr, owner: str) -> bool:
    return last_name(node) in ("__dict__", "vars") and text_of(node) in (
        f"{owner}.__dict__",
        f"vars({owner})",
    )


def _details(method: Function, nodes: list[ast.AST], owner: str) -> dict[str, Data]:
    arguments = [*method.args.posonlyargs, *method.args.args, *method.args.kwonlyargs]
    parameters = {argument.arg: annotation_of(argument.annotation) for argument in arguments}
    docs = dict(zip(method.body, map(docstring_of, method.body[1:]), strict=False))
    details: dict[str, Data] = {}
    for node in nodes:
        if not isinstance(node, ast.Assign | ast.AnnAssign) or node.value is None:
            continue
        target = node.targets[0] if isinstance(node, ast.Assign) else node.target
        if isinstance(target, ast.Attribute) and dotted(target.value) == owner:
            in_constructor = method.name in CONSTRUCTORS and node in method.body
            detail = {
                "annotation": annotation_of(getattr(node, "annotation", None)),
                "doc": docs.get(node),
                "sources": _sources(node.value, parameters),
                "default": text_of(node.value) if in_constructor else None,
            }
            _merge(details, target.attr, compact(detail))
    return details


def _sources(value: ast.expr, parameters: dict[str, str | None]) -> list[str]:
    """Type expressions for what the value may be; `?` where the source does not say."""
    if isinstance(value, ast.BoolOp):
        return [source for operand in value.values for source in _sources(operand, parameters)]
    if isinstance(value, ast.IfExp):
        return _sources(value.body, parameters) + _sources(value.orelse, parameters)
    if isinstance(value, ast.Constant) and value.value is None:
        return []
    if isinstance(value, ast.Name):
        return [parameters.get(value.id) or "?"]
    return [(dotted(value.func) if isinstance(value, ast.Call) else None) or "?"]


def _merge(found: dict[str, Data], name: str, detail: Data) -> None:
    earlier = found.get(name, {})
    sources = sorted({*earlier.get("sources", []), *detail.get("sources", [])})
    found[name] = compact({**detail, **earlier, "sources": sources})
