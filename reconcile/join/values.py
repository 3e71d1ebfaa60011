"""Make the symbol for anything that is not a class or a module."""

import re

from ..symbols import FUNCTION_KINDS, SELF, Forward, KeywordUse, Overload, Symbol
from .parameters import confirmed_value, join_parameters, source_parameters, unconfirmed_parameters
from .reasons import PLAIN_DECORATORS, judge, source_kind
from .successors import successor_fields
from .testimony import Fields, Filing, Testimony, make_symbol
from .witness_types import AssignedAttribute, LiveObject, SourceDefinition

OWN_CLASS = re.compile(r"<(\d+)>")


def join_value(entry: Filing, testimony: Testimony) -> Symbol:
    """The symbol for a function, a method, a property or a value."""
    live, definition = entry.live or {}, entry.definition or {}
    kind = live.get("kind") or source_kind(entry)
    if live.get("descriptor") and definition.get("kind") == "function":
        kind = "property"
    fields = common_fields(entry, testimony)
    fields["annotation"] = definition.get("annotation")
    fields["instance_of"] = instance_of(definition, testimony)
    if kind in FUNCTION_KINDS:
        fields.update(_function_fields(entry, kind, testimony))
    else:
        fields.update(_value_fields(live, definition, kind, testimony))
        if kind == "attribute" and _may_differ(entry, fields["instance_of"], testimony):
            fields["instance_of"] = None
    fields["raises"] = live.get("raises") or _written_error(live, definition, kind)
    return make_symbol(fields, kind=kind)


def _may_differ(entry: Filing, cls: object, testimony: Testimony) -> bool:
    """Whether reading an attribute may give something else than the value that it is assigned."""
    live, definition = entry.live, entry.definition or {}
    if live is None or ("annotation" in definition and "instance_of" not in live):
        return False
    assigned = (entry.owner or {}).get("assigned", {}).get(entry.key.rpartition(".")[2])
    is_reassigned = assigned is not None and instance_of(assigned, testimony) != cls
    return "instance_of" not in live or is_reassigned


def _written_error(live: LiveObject, definition: SourceDefinition, kind: str) -> str | None:
    """The error of a body that only raises, where that body is what runs."""
    is_that_body = live.get("line") == definition.get("first_line") and not live.get("wrapped")
    is_plain = set(definition.get("decorators", ())) <= PLAIN_DECORATORS - {"abstractmethod"}
    runs = live.get("read_only") if kind == "property" else is_that_body
    return definition.get("raises") if runs and is_plain else None


def common_fields(entry: Filing, testimony: Testimony) -> Fields:
    """The fields that a symbol of any kind has, its status among them."""
    live, definition = entry.live or {}, entry.definition or {}
    return {
        "key": entry.key,
        "public": entry.public,
        "defined_in": definition.get("module"),
        "file": definition.get("file"),
        "line": definition.get("line"),
        "doc": definition.get("doc"),
        "deprecated": live.get("deprecated") or definition.get("deprecated"),
        **successor_fields(entry),
        **(testimony.unverified(entry.failure) if entry.failure else judge(entry)),
        **entry.fields,
    }


def instance_of(
    definition: SourceDefinition | AssignedAttribute, testimony: Testimony
) -> str | None:
    """The key of the class that the source gives a value or a result."""
    reference = definition.get("instance_of") or {}
    return (
        SELF
        if SELF in reference
        else testimony.definition_keys.get(reference.get("definition", -1))
    )


def _keyword_use(definition: SourceDefinition, testimony: Testimony) -> KeywordUse | None:
    use = definition.get("keywords")
    if not use:
        return None
    forwards = [
        Forward(
            symbol=testimony.definition_keys.get(forward.get("definition", -1)),
            super_method=forward.get("super"),
            own_method=forward.get("self"),
            always=forward["always"],
        )
        for forward in use["forwards"]
    ]
    return KeywordUse(reads=tuple(use["reads"]), forwards=tuple(forwards), opaque=use["opaque"])


def _function_fields(entry: Filing, kind: str, testimony: Testimony) -> Fields:
    live = entry.live
    definition = entry.definition if entry.definition and "call" in entry.definition else {}
    written = source_parameters(definition, kind)
    by_name = {parameter["name"]: parameter for parameter in written}
    fields: Fields = {
        "returns_awaitable": definition.get("returns_awaitable", False),
        "overloads": [
            Overload(
                parameters=unconfirmed_parameters(source_parameters(overload, kind)),
                annotation=overload.get("annotation"),
            )
            for overload in definition.get("overloads", ())
        ],
    }
    if live is None or (
        live["parameters"] is None and definition and not definition.get("overload")
    ):
        # Only the source's word for it, and a stub may be wrong.
        fields.update(parameters=unconfirmed_parameters(written), loose=live is not None)
        return {**fields, "call": definition.get("call", "unknown")}
    if live.get("line") == definition.get("first_line"):
        fields["keyword_use"] = _keyword_use(definition, testimony)
    compiled = live.get("compiled", False)
    return {
        **fields,
        "parameters": join_parameters(live["parameters"], by_name, compiled),
        "loose": live.get("loose", False),
        "call": definition.get("call", "unknown") if compiled else live["call"],
    }


def _value_fields(
    live: LiveObject, definition: SourceDefinition, kind: str, testimony: Testimony
) -> Fields:
    def key_of(match: re.Match[str]) -> str:
        position = int(match.group(1))
        return testimony.object_keys.get(position) or str(testimony.objects[position].get("name"))

    is_automatic = kind == "enum-member" and definition.get("default", "").endswith("auto()")
    has_default = not live.get("required")
    fields: Fields = {
        "default": definition.get("default") if has_default else None,
        "value": confirmed_value(live, definition, is_automatic) if has_default else None,
        "types": sorted(OWN_CLASS.sub(key_of, text) for text in live.get("types", ())),
        "checked": live.get("checked", False),
        "read_only": live.get("read_only", False),
        "callable": any(live.get(trait) for trait in ("callable", "proxy", "unreadable"))
        or (kind == "attribute" and live.get("descriptor", False)),
        "proxy": live.get("proxy", False),
        "stands_for": sorted(OWN_CLASS.sub(key_of, text) for text in live.get("stands_for", ())),
    }
    if "instance_of" in live and not live.get("proxy") and kind == "attribute":
        fields["instance_of"] = testimony.object_keys.get(live["instance_of"])
    elif definition.get("kind") == "function" and kind != "property":
        fields["instance_of"] = None  # the annotation is that of the function that it replaced
    return fields
