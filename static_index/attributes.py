"""Find the attributes that a class's methods put on its instances."""

import ast

from .syntax import (
    Data,
    Function,
    annotation_of,
    compact,
    docstring_of,
    dotted,
    last_name,
    string_of,
    text_of,
    walk,
)

CONSTRUCTORS = ("__init__", "__post_init__", "__attrs_post_init__", "model_post_init")
TELLING = frozenset({ast.Attribute, ast.Subscript, ast.Call, ast.Assign, ast.AnnAssign})


def read_instance_attributes(methods: list[Function]) -> tuple[dict[str, Data], bool]:
    """Return them, and whether some method assigns attributes whose names the source hides."""
    found: dict[str, Data] = {}
    assigns_unknown = False
    for method in sorted(methods, key=lambda method: method.name not in CONSTRUCTORS):
        arguments = [*method.args.posonlyargs, *method.args.args]
        if not arguments or "staticmethod" in map(last_name, method.decorator_list):
            continue
        owner = "self" if method.name == "__new__" else arguments[0].arg
        nodes = [node for node in walk(method.body) if type(node) in TELLING]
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
