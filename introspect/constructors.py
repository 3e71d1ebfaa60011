"""What calling a class accepts. `inspect.signature` is easily misled about that."""

from __future__ import annotations

import enum
import types
from typing import Any

from .models import Field, Model
from .referring import Referrer
from .signatures import COMPILED, describe_callable, parameters_of, without_partial
from .values import ancestors, is_a, qualified_name
from .wrappers import read_wrapper

VARIADIC = ("var_positional", "var_keyword")


def describe_constructor(cls: type, model: Model | None, catalogue: Referrer) -> dict[str, Any]:
    """The parameters that calling a class takes, and where they come from."""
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
