"""Read the fields of pydantic, dataclass, attrs, TypedDict and named-tuple classes."""

from __future__ import annotations

import dataclasses
import sys
from typing import Any, NamedTuple

from .signatures import describe_default
from .values import is_a, own_attributes, peek


class Field(NamedTuple):
    """One field of a model."""

    name: str
    required: bool
    annotation: Any
    default: dict[str, Any]
    keywords: list[str]  # what the constructor takes it as
    deprecated: str | None = None
    checked: bool = False  # a value of another type is sure to be refused


class Model(NamedTuple):
    """A class that is declared by its fields."""

    kind: str
    fields: list[Field]
    dump_keys: list[str] | None = None  # None where custom code writes the dump
    extra: str | None = None  # what pydantic does with an unknown keyword
    rewrites_input: bool = False  # a validator sees the arguments before the fields do


# Keyed by id, since a metaclass may define hashing; the class is kept so that the id stays its own.
_KNOWN: dict[int, tuple[type, Model | None]] = {}


def read_model(cls: type) -> Model | None:
    """The class as a model, or None if it is not one."""
    if id(cls) not in _KNOWN:
        try:
            _KNOWN[id(cls)] = cls, _read(cls)
        except Exception:  # it only resembles a model
            _KNOWN[id(cls)] = cls, None
    return _KNOWN[id(cls)][1]


def annotations_of(cls: Any) -> dict[str, Any]:
    """A class's annotations, with a forward reference for each that cannot be evaluated."""
    if sys.version_info >= (3, 14):
        from annotationlib import Format, get_annotations

        try:
            return get_annotations(cls, format=Format.FORWARDREF)
        except Exception:  # that format forgives only a name that is not defined
            return get_annotations(cls, format=Format.STRING)
    return cls.__dict__.get("__annotations__") or getattr(cls, "__annotations__", {})


def _read(cls: type) -> Model | None:
    if peek(cls, "__pydantic_decorators__") is not None and peek(cls, "model_config") is not None:
        return _pydantic(cls)
    if peek(cls, "__config__") is not None and type(peek(cls, "__fields__")) is dict:
        return _pydantic_v1(cls)
    if type(peek(cls, "__dataclass_fields__")) is dict:
        return _dataclass(cls)
    if is_a(peek(cls, "__attrs_attrs__"), tuple):
        return _attrs(cls)
    if issubclass(cls, dict) and "__total__" in own_attributes(cls):
        return _typed_dict(cls)
    if issubclass(cls, tuple) and type(peek(cls, "_fields")) is tuple:
        return _named_tuple(cls)
    return None


def _pydantic(cls: Any) -> Model:
    config, decorators = cls.model_config, cls.__pydantic_decorators__
    by_name = config.get("populate_by_name") or config.get("validate_by_name")
    by_alias = config.get("validate_by_alias", True)
    validators = (*decorators.field_validators.values(), *decorators.validators.values())
    converted = {name for one in validators if one.info.mode != "after" for name in one.info.fields}
    if config.get("coerce_numbers_to_str"):
        converted.add("*")
    fields, dumped = [], list(decorators.computed_fields)
    for name, info in getattr(cls, "model_fields", {}).items():
        aliases = _alias_names(info.validation_alias or info.alias) if by_alias else []
        deprecated = getattr(info, "deprecation_message", None)
        default = {} if info.is_required() else describe_default(info.default)
        keywords = _keywords(name, aliases, by_name)
        is_converted = any(hasattr(item, "func") for item in info.metadata)
        checked = not is_converted and not {name, "*"} & converted
        fields.append(
            Field(name, info.is_required(), info.annotation, default, keywords, deprecated, checked)
        )
        if info.exclude is not True:
            dumped.append(name)
    modes = {validator.info.mode for validator in decorators.model_validators.values()}
    modes.update(validator.info.mode for validator in decorators.root_validators.values())
    return Model(
        "pydantic",
        fields,
        dump_keys=None if decorators.model_serializers else sorted(dumped),
        extra=config.get("extra") or "ignore",
        rewrites_input=bool(modes & {"before", "wrap"}),
    )


def _alias_names(alias: Any) -> list[str]:
    if alias is None or isinstance(alias, str):
        return [alias] if alias else []
    if hasattr(alias, "choices"):
        return [name for choice in alias.choices for name in _alias_names(choice)]
    return [str(alias.path[0])]


def _keywords(name: str, aliases: list[str], by_name: bool) -> list[str]:
    if by_name or name in aliases or not aliases:
        return [name, *(alias for alias in aliases if alias != name)]
    return aliases


def _pydantic_v1(cls: Any) -> Model:
    config = cls.__config__
    fields = [
        Field(
            name,
            field.required is True,
            getattr(field, "annotation", field.outer_type_),
            {} if field.required or field.default_factory else describe_default(field.default),
            _keywords(name, [field.alias], config.allow_population_by_field_name),
        )
        for name, field in cls.__fields__.items()
    ]
    return Model(
        "pydantic",
        fields,
        dump_keys=sorted(cls.__fields__),
        extra=str(getattr(config.extra, "value", config.extra)),
        rewrites_input=bool(cls.__pre_root_validators__),
    )


def _dataclass(cls: Any) -> Model:
    fields = [
        _simple_field(
            field.name,
            field.type,
            field.default is dataclasses.MISSING and field.default_factory is dataclasses.MISSING,
            field.default,
        )
        for field in dataclasses.fields(cls)
    ]
    return Model("dataclass", fields, dump_keys=sorted(field.name for field in fields))


def _attrs(cls: Any) -> Model:
    fields = [
        _simple_field(
            field.name, field.type, type(field.default).__name__ == "_Nothing", field.default
        )
        for field in cls.__attrs_attrs__
    ]
    return Model("attrs", fields, dump_keys=sorted(field.name for field in fields))


def _typed_dict(cls: Any) -> Model:
    annotations = annotations_of(cls)
    required = getattr(cls, "__required_keys__", annotations if cls.__total__ else ())
    fields = []
    for name, annotation in annotations.items():
        # With postponed annotations the class itself cannot see these markers.
        marker = getattr(annotation, "__forward_arg__", "").partition("[")[0].rpartition(".")[2]
        is_required = marker == "Required" or (name in required and marker != "NotRequired")
        fields.append(Field(name, is_required, annotation, {}, [name]))
    return Model("typeddict", fields)


def _named_tuple(cls: Any) -> Model:
    defaults = getattr(cls, "_field_defaults", {})
    annotations = annotations_of(cls)
    fields = [
        _simple_field(name, annotations.get(name, Any), name not in defaults, defaults.get(name))
        for name in cls._fields
    ]
    return Model("namedtuple", fields, dump_keys=sorted(cls._fields))


def _simple_field(name: str, annotation: Any, required: bool, default: Any) -> Field:
    return Field(name, required, annotation, {} if required else describe_default(default), [name])
