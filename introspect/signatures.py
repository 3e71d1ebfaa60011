"""What a callable really accepts, and what calling it gives."""

from __future__ import annotations

import enum
import functools
import inspect
import re
import sys
import types
from typing import Any

from .values import is_a, own_attributes, plain_text
from .wrappers import describe_docstring, describe_wrappers, read_wrapper

COMPILED = (
    types.BuiltinFunctionType,
    types.MethodDescriptorType,
    types.ClassMethodDescriptorType,
    types.WrapperDescriptorType,
    types.MethodWrapperType,
)
FUNCTIONS = (types.FunctionType, types.MethodType, functools.partial, *COMPILED)
CO_VARIADIC = inspect.CO_VARARGS | inspect.CO_VARKEYWORDS
DECLARATIONS = frozenset(
    {"__signature__", "__text_signature__", "_partialmethod", "__partialmethod__"}
)
DEEPEST_WRAPPING = 20
LEADING_OPTION = re.compile(r"\s*\w+\(\[[^]]*\],? \w")
_PARSED: dict[object, list[dict[str, Any]]] = {}


def is_function(value: Any) -> bool:
    """Whether a value is a function of any kind, or wraps one."""
    if is_a(value, FUNCTIONS) or type(value).__name__.endswith(
        ("cython_function_or_method", "fused_cython_function")
    ):
        return True
    return callable(value) and "__wrapped__" in own_attributes(value)


def without_partial(member: Any) -> Any:
    """A `partialmethod` as the function that instances get for it."""
    if not is_a(member, functools.partialmethod):
        return member
    return member.__get__(None, object) if member.args or member.keywords else member.func


def describe_callable(function: Any, bound: bool = False) -> dict[str, Any]:
    """A callable's parameters, call style and origin.

    With `bound`, the first parameter is `self` or `cls` and is left out.
    """
    if is_a(function, types.MethodType):
        return {**describe_callable(function.__func__, bound=True), "bound_method": True}
    layers = _layers(function)
    inner = layers[-1]
    description: dict[str, Any] = {"call": _call_style(layers)}
    if is_function(function):
        description["module"] = _text(getattr(function, "__module__", None))
        description["name"] = _text(getattr(function, "__name__", None))
    if is_a(inner, types.FunctionType):
        description["line"] = inner.__code__.co_firstlineno
        description["generated"] = inner.__code__.co_filename.startswith("<")
    elif not is_a(inner, functools.partial):
        description["compiled"] = True
    if len(layers) > 1:
        description["wrapped"] = True
    accepting, rewrites = _accepting_layer(layers)
    if rewrites or _starts_with_an_option(inner):
        description["loose"] = True
    description["parameters"] = parameters_of(accepting, bound)
    for layer in layers:
        attributes = own_attributes(layer)
        if type(attributes.get("__deprecated__")) is str:
            description["deprecated"] = attributes["__deprecated__"]
    return {**description, **describe_docstring(function), **describe_wrappers(layers)}


def parameters_of(function: Any, bound: bool = False) -> list[dict[str, Any]] | None:
    """A callable's own parameters, or None if it does not tell."""
    try:
        parameters = _from_code(function) if _is_plain(function) else _from_text(function)
    except Exception:
        return None
    if bound and parameters and parameters[0]["kind"].startswith("positional"):
        del parameters[0]
    return parameters


def describe_default(value: Any) -> dict[str, Any]:
    """A default's spelling, if it is a plain value."""
    text = plain_text(value)
    if text is None:
        return {}
    # These few cannot hold a secret, a time or an address, so they need no source to confirm them.
    harmless = value is None or is_a(value, (bool, enum.Enum))
    return {"value": text, "harmless": True} if harmless else {"value": text}


def _starts_with_an_option(function: Any) -> bool:
    """Whether compiled code documents `f([start,] stop)`, which no signature can express."""
    doc = function.__doc__ if is_a(function, COMPILED) and function.__text_signature__ else None
    return bool(doc and LEADING_OPTION.match(doc))


def _is_plain(function: Any) -> bool:
    """Whether its Python code tells what it takes. A declared signature can only add to what
    `*args` and `**kwargs` leave open, and otherwise just hides parameters from the docs."""
    return type(function) is types.FunctionType and (
        not function.__code__.co_flags & CO_VARIADIC or DECLARATIONS.isdisjoint(function.__dict__)
    )


def _from_code(function: types.FunctionType) -> list[dict[str, Any]]:
    """`inspect` would take a default of `Parameter.empty` for none, and much longer."""
    code = function.__code__
    names, count = code.co_varnames, code.co_argcount
    end = count + code.co_kwonlyargcount
    kinds = dict.fromkeys(names[: code.co_posonlyargcount], "positional_only")
    kinds.update(dict.fromkeys(names[code.co_posonlyargcount : count], "positional_or_keyword"))
    variadic = iter(names[end:])
    if code.co_flags & inspect.CO_VARARGS:
        kinds[next(variadic)] = "var_positional"
    kinds.update(dict.fromkeys(names[count:end], "keyword_only"))
    if code.co_flags & inspect.CO_VARKEYWORDS:
        kinds[next(variadic)] = "var_keyword"
    defaults = dict(zip(reversed(names[:count]), reversed(function.__defaults__ or ())))
    by_keyword = function.__kwdefaults__ or {}
    defaults.update({name: by_keyword[name] for name in names[count:end] if name in by_keyword})
    return [_describe_parameter(name, kind, defaults) for name, kind in kinds.items()]


def _from_text(function: Any) -> list[dict[str, Any]]:
    """Thousands of compiled functions share a few signatures, which `inspect` parses each time."""
    text = function.__text_signature__ if is_a(function, COMPILED) else None
    if not text or "=" in text:  # a default may be a name in its module
        return _from_inspect(function)
    key = text, getattr(function, "__self__", None) is None
    if key not in _PARSED:
        _PARSED[key] = _from_inspect(function)
    return list(_PARSED[key])


def _from_inspect(function: Any) -> list[dict[str, Any]]:
    """From 3.14, asking evaluates the annotations, which may name what is never imported."""
    if sys.version_info >= (3, 14):
        from annotationlib import Format

        found = inspect.signature(function, follow_wrapped=False, annotation_format=Format.STRING)
    else:
        found = inspect.signature(function, follow_wrapped=False)
    parameters = found.parameters.values()
    defaults = {one.name: one.default for one in parameters if one.default is not one.empty}
    return [_describe_parameter(one.name, one.kind.name.lower(), defaults) for one in parameters]


def _describe_parameter(name: str, kind: str, defaults: dict[str, Any]) -> dict[str, Any]:
    if name in defaults:
        return {"name": name, "kind": kind, "required": False, **describe_default(defaults[name])}
    return {"name": name, "kind": kind, "required": not kind.startswith("var_")}


def _layers(function: Any) -> list[Any]:
    """The callable and what it wraps, outermost first."""
    layers = [function]
    while len(layers) < DEEPEST_WRAPPING:
        wrapped = own_attributes(layers[-1]).get("__wrapped__")
        if wrapped is None or not callable(wrapped):
            break
        layers.append(wrapped)
    return layers


def _accepting_layer(layers: list[Any]) -> tuple[Any, bool]:
    """The layer whose parameters callers meet, and whether one before it alters the arguments."""
    rewrites = False
    for layer in layers[:-1]:
        if not is_a(layer, types.FunctionType):
            rewrites = rewrites or type(layer).__module__ != "functools"
        elif not layer.__code__.co_flags & CO_VARIADIC:
            return layer, rewrites
        else:
            rewrites = rewrites or not read_wrapper(layer).passes_arguments
            if "__signature__" in own_attributes(layer):
                return layer, rewrites
    inner = layers[-1]
    # A declared signature is a statement about the code, which may accept more.
    return inner, rewrites or "__signature__" in own_attributes(inner)


def _call_style(layers: list[Any]) -> str:
    outer, inner = layers[0], layers[1:]
    if is_a(outer, functools.partial):
        return _call_style(_layers(outer.func))
    if is_a(outer, types.MethodType):
        return _call_style(_layers(outer.__func__))
    if not is_a(outer, types.FunctionType):
        return _call_style(inner) if inner else "unknown"
    flags = outer.__code__.co_flags
    if flags & inspect.CO_COROUTINE:
        return "coroutine"
    if flags & inspect.CO_ASYNC_GENERATOR:
        return "async-generator"
    if flags & inspect.CO_GENERATOR:
        return "generator"
    if not inner:
        return "plain"
    style = _call_style(inner)
    if outer.__globals__.get("__name__") == "contextlib" and style.endswith("generator"):
        return style.replace("generator", "context-manager")
    return style if style == "plain" or read_wrapper(outer).returns_result else "unknown"


def _text(value: Any) -> str | None:
    return value if type(value) is str else None
