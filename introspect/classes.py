"""Describe a class: its ancestry, its constructor and its own members."""

from __future__ import annotations

import dis
import enum
import functools
import types
from typing import Any

from .models import Field, Model, annotations_of, read_model
from .signatures import (
    COMPILED,
    describe_callable,
    describe_default,
    parameters_of,
    without_partial,
)
from .types_of import Referrer, describe_type
from .values import ancestors, class_namespace, is_a, own_attributes, peek, qualified_name
from .wrappers import describe_docstring, read_wrapper

# From 3.14, the compiler puts a function that evaluates the annotations in each class.
ANNOTATORS = ("__annotate__", "__annotate_func__")

VARIADIC = ("var_positional", "var_keyword")


def describe_class(cls: type, catalogue: Referrer, with_members: bool) -> dict[str, Any]:
    """A class's constructor and, `with_members`, all else that it has."""
    model = read_model(cls)
    description = describe_constructor(cls, model, catalogue)
    if not with_members:
        return description
    attributes = {
        name: without_partial(value)
        for name, value in catalogue.alterations.attributes(cls).items()
        if name not in ANNOTATORS
    }
    members = {
        name: _describe_member(value, catalogue)
        for name, value in attributes.items()
        if not name.startswith("__") or not name.endswith("__") or _is_special_method(value)
    }
    if issubclass(cls, enum.Enum):
        description["model"] = "enum"
        for name, member in cls.__members__.items():
            members[name] = {"kind": "enum-member", **describe_default(member._value_)}
            if type(member._name_) is str and member._name_ != name:
                members[name]["alias_of"] = member._name_
    elif model:
        description.update(model=model.kind, dump_keys=model.dump_keys, extra=model.extra)
        members.update(_own_fields(cls, model, catalogue))
    if type(attributes.get("__deprecated__")) is str:
        description["deprecated"] = attributes["__deprecated__"]
    abstract = attributes.get("__abstractmethods__") if _is_made_by_object(cls) else None
    return {
        **description,
        **describe_docstring(cls),
        "members": members,
        "altered": catalogue.alterations.of(cls),
        "bases": [catalogue.refer_to_base(base) for base in cls.__bases__],
        "mro": [catalogue.refer_to_base(base) for base in ancestors(cls)[1:]],
        "metaclass": catalogue.refer_to_base(type(cls)),
        "abstract": sorted(abstract) if type(abstract) is frozenset else [],
        "compiled": "__module__" not in attributes or is_a(attributes.get("__new__"), COMPILED),
    }


def _is_made_by_object(cls: type) -> bool:
    """Only `object.__new__` refuses an abstract class; that of `dict` or `Exception` does not."""
    makers = (class_namespace(base).get("__new__") for base in ancestors(cls) if base is not object)
    return not any(is_a(maker, COMPILED) for maker in makers)


def describe_base(cls: type) -> dict[str, Any]:
    """What a class of another distribution passes on: its names, and those its methods assign."""
    attributes = own_attributes(cls)
    assigned = {
        instruction.argval
        for value in attributes.values()
        if is_a(value, types.FunctionType) and value.__code__.co_argcount
        if dis.opmap["STORE_ATTR"] in value.__code__.co_code[::2]
        for instruction in dis.get_instructions(value)
        if instruction.opname == "STORE_ATTR"
    }
    model = read_model(cls)
    fields = [field.name for field in model.fields] if model else []
    inherited = dir(cls) if issubclass(cls, type) else []
    return {"names": sorted({*attributes, *assigned, *fields, *inherited})}


def _is_special_method(value: Any) -> bool:
    return not is_a(value, type) and (callable(value) or is_a(value, (classmethod, staticmethod)))


def _describe_member(value: Any, catalogue: Referrer) -> dict[str, Any]:
    try:
        return _read_member(value, catalogue)
    except Exception:
        return {"kind": "attribute", "unreadable": True}


def _read_member(value: Any, catalogue: Referrer) -> dict[str, Any]:
    if is_a(value, (classmethod, staticmethod)):
        if is_a(value.__func__, property):
            return {"kind": "property"}
        on_class = is_a(value, classmethod)
        kind = "classmethod" if on_class else "staticmethod"
        return {**describe_callable(value.__func__, bound=on_class), "kind": kind}
    if is_a(value, property):
        getter = describe_callable(value.fget) if is_a(value.fget, types.FunctionType) else {}
        read_only = value.fset is None and type(value) is property
        said: dict[str, Any] = {
            key: getter[key] for key in ("deprecated", "notices") if key in getter
        }
        return {"kind": "property", "read_only": read_only, **said, **describe_docstring(value)}
    if is_a(value, functools.cached_property):
        return {"kind": "property"}
    if is_a(value, (types.MemberDescriptorType, types.GetSetDescriptorType)):
        return {"kind": "attribute", "slot": True, **describe_docstring(value)}
    if is_a(value, type):
        return {"kind": "class", "object": catalogue.refer(value)}
    if is_a(value, types.ClassMethodDescriptorType):
        return {**describe_callable(value, bound=True), "kind": "classmethod"}
    binds = peek(type(value), "__get__") is not None and not is_a(value, types.MethodType)
    if binds and callable(value):
        return {**describe_callable(value, bound=True), "kind": "method"}
    if binds:
        return {"kind": "attribute", "descriptor": True}
    described = catalogue.objects[catalogue.refer(value)]
    kind = "staticmethod" if described["kind"] == "function" else "attribute"
    return {**described, "kind": kind}


def _own_fields(cls: type, model: Model, catalogue: Referrer) -> dict[str, Any]:
    """The fields that this class declares, or that it does not get from one of the release's."""
    inherited = {
        field.name
        for base in cls.__bases__
        if catalogue.is_own(peek(base, "__module__")) and (parent := read_model(base))
        for field in parent.fields
    }
    try:
        declared = set(annotations_of(cls))
    except Exception:
        declared = set()
    return {
        field.name: {
            "kind": "field",
            "required": field.required,
            "types": describe_type(field.annotation, cls, catalogue),
            "deprecated": field.deprecated,
            "checked": field.checked,
            **field.default,
        }
        for field in model.fields
        if field.name in declared or field.name not in inherited
    }


def describe_constructor(cls: type, model: Model | None, catalogue: Referrer) -> dict[str, Any]:
    """What calling a class takes, and from which method. `inspect.signature` is easily misled."""
    if issubclass(cls, enum.Enum):
        return {"parameters": None}  # the enum machinery's signature differs by Python version
    if model and model.kind == "typeddict":
        return {**_from_fields(model), "loose": True}  # nothing checks the keys at run time
    description = _from_methods(cls, catalogue)
    if model and model.kind == "pydantic":
        if _is_base_model(_definer(cls, "__init__")):
            description = _from_fields(model)
        else:
            _add_fields(description, model)
    if model and model.rewrites_input:
        description["loose"] = True
    return _through_metaclass(cls, description, catalogue)


def _from_methods(cls: type, catalogue: Referrer) -> dict[str, Any]:
    written = []
    for name in ("__init__", "__new__"):
        owner = _definer(cls, name)
        method = without_partial(owner.__dict__[name])
        if is_a(method, COMPILED):
            continue
        method = method.__func__ if is_a(method, staticmethod) else method
        described = describe_callable(method, bound=True)
        if not described.get("compiled"):
            written.append(
                {
                    "parameters": described["parameters"],
                    "loose": described.get("loose", False),
                    "constructor": {"owner": catalogue.refer(owner), "method": name},
                }
            )
    if written:
        # One that takes anything says nothing; the other then decides.
        return min(written, key=lambda found: _takes_anything(found["parameters"]))
    if _definer(cls, "__init__") is _definer(cls, "__new__") is object:
        return {"parameters": []}
    has_own_signature = "__new__" in cls.__dict__ or "__init__" in cls.__dict__
    return {"parameters": parameters_of(cls) if has_own_signature else None}


def _definer(cls: type, name: str) -> type:
    def defines(base: type) -> bool:
        method = base.__dict__.get(name)
        # typing's placeholders pass the call on to the next class in line.
        from_typing = getattr(getattr(method, "__func__", method), "__module__", None) == "typing"
        return method is not None and not from_typing

    return next(base for base in ancestors(cls) if defines(base))


def _takes_anything(parameters: list[dict[str, Any]] | None) -> bool:
    return parameters is None or tuple(parameter["kind"] for parameter in parameters) == VARIADIC


def _is_base_model(cls: type) -> bool:
    name = qualified_name(cls)
    return name.startswith("pydantic.") and name.endswith(".BaseModel")


def _from_fields(model: Model) -> dict[str, Any]:
    parameters = [_field_parameter(field) for field in model.fields]
    if model.extra == "allow":
        parameters.append({"name": "extra", "kind": "var_keyword", "required": False})
    return {"parameters": parameters, "constructor": {"method": "fields"}}


def _add_fields(description: dict[str, Any], model: Model) -> None:
    """A model's own `__init__(**data)` takes its fields, though it may fill some in itself."""
    parameters = description["parameters"]
    if parameters and parameters[-1]["kind"] == "var_keyword":
        named = {parameter["name"] for parameter in parameters}
        added = [_field_parameter(field) for field in model.fields if field.name not in named]
        parameters[-1:-1] = [parameter for parameter in added if parameter["name"] not in named]
        description["loose"] = True


def _field_parameter(field: Field) -> dict[str, Any]:
    return {
        "name": field.keywords[0],
        "kind": "keyword_only",
        "required": field.required,
        "aliases": field.keywords[1:],
        "field": field.name,
        **field.default,
    }


def _through_metaclass(
    cls: type, description: dict[str, Any], catalogue: Referrer
) -> dict[str, Any]:
    """A metaclass's `__call__` meets the arguments before the class does."""
    owner = _definer(type(cls), "__call__")
    call = owner.__dict__["__call__"]
    if not is_a(call, types.FunctionType) or read_wrapper(call).passes_arguments:
        return description
    described = describe_callable(call, bound=True)
    parameters = described["parameters"]
    if parameters is None or any(parameter["kind"] in VARIADIC for parameter in parameters):
        return {**description, "loose": True}
    return {
        "parameters": parameters,
        "loose": described.get("loose", False),
        "constructor": {"owner": catalogue.refer(owner), "method": "__call__"},
    }
