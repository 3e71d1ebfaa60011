"""Describe a class: its ancestry, its constructor and its own members."""

from __future__ import annotations

import dis
import enum
import functools
import types
from typing import Any

from .constructors import describe_constructor
from .models import Model, annotations_of, read_model
from .notices import describe_docstring
from .referring import Referrer
from .signatures import COMPILED, describe_callable, describe_default, without_partial
from .types_of import describe_type
from .values import ancestors, class_namespace, is_a, own_attributes, peek

# From 3.14, the compiler puts a function that evaluates the annotations in each class.
ANNOTATORS = ("__annotate__", "__annotate_func__")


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
