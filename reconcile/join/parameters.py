"""Join a live signature with what the source adds: annotations and defaults as written."""

from collections.abc import Mapping
from typing import Any

from ..symbols import Parameter
from .testimony import Data


def shape(parameters: list[Data] | None) -> list[tuple[Any, ...]] | None:
    if parameters is None:
        return None
    return [(p["name"], p["kind"], p.get("required", False)) for p in parameters]


def source_parameters(definition: Data, kind: str) -> list[Data]:
    """As callers see them: a method's first is `self` or `cls`."""
    parameters: list[Data] = definition.get("parameters", [])
    is_bound = kind in ("method", "classmethod", "property")
    if is_bound and parameters and parameters[0]["kind"].startswith("positional"):
        return parameters[1:]
    return parameters


def join_parameters(
    live: list[Data] | None, written: Mapping[str, Data], compiled: bool = False
) -> tuple[Parameter, ...] | None:
    """`written` has the source's parameters, or a model's fields, by name."""
    if live is None:
        return None
    joined = []
    for parameter in live:
        source = written.get(parameter.get("field") or parameter["name"], {})
        has_default = not parameter.get("required") and not parameter["kind"].startswith("var_")
        joined.append(
            Parameter(
                name=parameter["name"],
                kind=parameter["kind"],
                required=parameter.get("required", False),
                aliases=parameter.get("aliases", ()),
                annotation=source.get("annotation"),
                deprecated=source.get("deprecated"),
                default=source.get("default") if has_default else None,
                formula=source.get("formula") if has_default else None,
                value=confirmed_value(parameter, source, compiled) if has_default else None,
            )
        )
    return tuple(joined)


def confirmed_value(live: Data, source: Data, compiled: bool = False) -> str | None:
    """A live value that the source does not spell out may be a secret, a time or an address."""
    seen: str | None = live.get("value")
    written: str | None = source.get("value")
    if seen is None or live.get("harmless") or compiled:
        return seen or written
    return seen if seen == written else None
