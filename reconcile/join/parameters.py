"""Join a live signature with what the source adds: annotations and defaults as written."""

from collections.abc import Mapping, Sequence

from ..symbols import Parameter, ParameterKind
from .witness_types import LiveParameter, LiveValue, WrittenOverload, WrittenParameter, WrittenValue

AnyParameters = Sequence[LiveParameter | WrittenParameter]


def shape(parameters: AnyParameters | None) -> list[tuple[str, ParameterKind, bool]] | None:
    """What the witnesses must agree on: each parameter's name, kind, and whether it is required."""
    if parameters is None:
        return None
    return [(p["name"], p["kind"], p.get("required", False)) for p in parameters]


def source_parameters(function: WrittenOverload, kind: str) -> list[WrittenParameter]:
    """As callers see them: a method's first is `self` or `cls`."""
    parameters = function.get("parameters", [])
    is_bound = kind in ("method", "classmethod", "property")
    if is_bound and parameters and parameters[0]["kind"].startswith("positional"):
        return parameters[1:]
    return parameters


def unconfirmed_parameters(written: list[WrittenParameter]) -> tuple[Parameter, ...]:
    """Parameters that only the source shows."""
    return tuple(Parameter(**parameter) for parameter in written)


def join_parameters(
    live: list[LiveParameter] | None, written: Mapping[str, WrittenValue], compiled: bool = False
) -> tuple[Parameter, ...] | None:
    """The live parameters, with what the source says of each.

    `written` has the source's parameters, or a model's fields, by name.
    """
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
                aliases=tuple(parameter.get("aliases", ())),
                annotation=source.get("annotation"),
                deprecated=source.get("deprecated"),
                default=source.get("default") if has_default else None,
                formula=source.get("formula") if has_default else None,
                value=confirmed_value(parameter, source, compiled) if has_default else None,
            )
        )
    return tuple(joined)


def confirmed_value(live: LiveValue, source: WrittenValue, compiled: bool = False) -> str | None:
    """A live value that the source does not spell out may be a secret, a time or an address."""
    seen, written = live.get("value"), source.get("value")
    if seen is None or live.get("harmless") or compiled:
        return seen or written
    return seen if seen == written else None
