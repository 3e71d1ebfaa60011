"""The rules that explain why the two witnesses differ. What none explains is a conflict."""

from ..signatures import spell_parameters
from ..symbols import FUNCTION_KINDS, Conflict, Parameter, Symbol
from .parameters import AnyParameters, shape, source_parameters
from .testimony import Fields, Filing
from .witness_types import LiveObject, SourceDefinition

REASONS = {
    "annotation-only": "annotated in the source and never assigned",
    "assigned-elsewhere": "assigned or deleted from outside the module or class that has it",
    "bound-by-name": "made at run time through `globals()`, `setattr` or `exec`",
    "class-machinery": "added, changed or removed by a class decorator, metaclass or base class",
    "compiled": "compiled, so that only a stub can describe it",
    "conditional": "under an `if` or `try` whose other branch ran",
    "decorator": "a decorator changes its kind or parameters",
    "foreign": "exported here, and defined in another distribution",
    "generated-constructor": "pydantic, dataclasses, attrs or typing makes the constructor",
    "inherited-constructor": "the constructor comes from a class whose source is not at hand",
    "instance-attribute": "assigned to instances, which only the source shows",
    "lazy-export": "served by the module's `__getattr__`",
    "made-by-call": "the source assigns it the result of an expression",
    "name-mangled": "Python renames a parameter that starts with two underscores",
    "slot": "made from `__slots__`",
    "star-import": "comes through an `import *` that the source cannot list",
    "stub-only": "only a stub has it, or the stub differs from the code",
    "type-checking": "defined only under `TYPE_CHECKING`",
    "unparsed-source": "its source file could not be parsed",
    "unreadable": "the object raises when it is looked at",
}
# These decide a member's kind, or mark it, and leave its parameters alone.
PLAIN_DECORATORS = frozenset(
    {"staticmethod", "classmethod", "property", "abstractmethod", "final", "override"}
)
ABSENCES = {"conditional": "conditional", "type-checking": "type-checking", "stub": "stub-only"}
VERIFIED: Fields = {"status": "verified"}


def explained(reason: str) -> Fields:
    """The status of a symbol that one of the `REASONS` explains."""
    assert reason in REASONS
    return {"status": "explained", "reason": reason}


def judge(entry: Filing) -> Fields:
    """The status of an entry whose module imported."""
    if entry.live is None:
        return {**_settle(entry, _why_absent(entry)), "exists": False}
    if entry.definition is None:
        return _settle(entry, _why_unwritten(entry))
    if entry.live.get("unreadable"):
        return explained("unreadable")
    if not _agree(entry, entry.definition, entry.live):
        return _settle(entry, _why_different(entry, entry.definition, entry.live))
    return explained("lazy-export") if entry.lazy else VERIFIED


def source_kind(entry: Filing) -> str:
    """The kind of symbol that the source alone would make of it."""
    definition = entry.definition or {"kind": "attribute"}
    if definition["kind"] != "function" or entry.owner is None:
        return definition["kind"]
    decorators = definition.get("decorators", ())
    if any(name.endswith("property") for name in decorators):
        return "property"
    if "staticmethod" in decorators or definition["name"] == "__new__":
        return "staticmethod"
    implied = definition["name"] in ("__init_subclass__", "__class_getitem__")
    return "classmethod" if implied or "classmethod" in decorators else "method"


def _settle(entry: Filing, reason: str | None) -> Fields:
    if reason:
        return explained(reason)
    return {
        "status": "conflict",
        "conflict": Conflict(source=_source_side(entry), live=_live_side(entry)),
    }


def _why_absent(entry: Filing) -> str | None:
    when = (entry.candidate or {}).get("when")
    if when:
        return ABSENCES[when]
    if (entry.definition or {}).get("stub"):
        return "stub-only"
    if (entry.definition or {}).get("unassigned"):
        return "annotation-only"
    if entry.deleted_elsewhere:
        return "assigned-elsewhere"
    return "class-machinery" if entry.machinery else None


def _why_unwritten(entry: Filing) -> str | None:
    live, candidate = entry.live or {}, entry.candidate or {}
    if "foreign" in candidate or (
        live.get("own") is False and entry.owner is None and entry.public
    ):
        return "foreign"
    if live.get("slot") and entry.context != "compiled":
        return "slot"
    if live.get("compiled") and live["kind"] != "class" and not entry.lazy:
        return "compiled"
    return entry.context


def _agree(entry: Filing, definition: SourceDefinition, live: LiveObject) -> bool:
    kind = source_kind(entry)
    if kind == "attribute":
        return live["kind"] in ("attribute", "field", "enum-member")
    if kind != live["kind"]:
        return False
    if kind not in FUNCTION_KINDS:
        return True
    same_style = live["call"] == definition["call"] or bool(live.get("compiled"))
    return same_style and shape(live["parameters"]) == shape(source_parameters(definition, kind))


def _why_different(entry: Filing, definition: SourceDefinition, live: LiveObject) -> str | None:
    if definition["kind"] == "attribute":
        return "compiled" if definition.get("stub") and live.get("compiled") else "made-by-call"
    if definition.get("stub") or definition.get("overload"):
        return "compiled" if live.get("compiled") else "stub-only"
    if set(definition.get("decorators", ())) - PLAIN_DECORATORS:
        return "decorator"
    if (entry.candidate or {}).get("when") == "type-checking":
        return "type-checking"
    if "line" in live and live["line"] == definition.get("first_line"):
        if _is_mangled(definition, live):
            return "name-mangled"
        if live.get("bound_method") or (entry.owner and "owner" not in definition):
            return "made-by-call"
    if (
        live.get("compiled")
        and live["kind"] != "class"
        and entry.context in ("compiled", "star-import")
    ):
        return "compiled"
    is_replaced = (
        live.get("module") != definition["module"] or live.get("wrapped") or live.get("generated")
    )
    if entry.machinery and is_replaced:
        return "class-machinery"
    return None


def _is_mangled(definition: SourceDefinition, live: LiveObject) -> bool:
    names = {parameter["name"] for parameter in live["parameters"] or ()}
    prefix = "_" + definition.get("owner", "").lstrip("_")
    return any(
        prefix + parameter["name"] in names for parameter in definition.get("parameters", ())
    )


def _source_side(entry: Filing) -> str:
    if entry.definition is None:
        return "not defined"
    kind = source_kind(entry)
    parameters = source_parameters(entry.definition, kind) if kind in FUNCTION_KINDS else None
    return _side(kind, entry.definition.get("call"), parameters)


def _live_side(entry: Filing) -> str:
    if entry.live is None:
        return "not there"
    is_function = entry.live["kind"] in FUNCTION_KINDS
    parameters = entry.live["parameters"] if is_function else None
    return _side(entry.live["kind"], entry.live.get("call"), parameters)


def _side(kind: str, call: str | None, parameters: AnyParameters | None) -> str:
    prefix = "" if call in (None, "plain", "unknown") else f"{call} "
    if parameters is None:
        return prefix + kind
    bare = [
        Parameter(name=name, kind=how, required=needed)
        for name, how, needed in shape(parameters) or ()
    ]
    return f"{prefix}{kind} ({', '.join(spell_parameters(bare))})"


def how_known(symbol: Symbol) -> str:
    """What the source and the running release each said of a symbol."""
    if symbol.conflict:
        return (
            f"the source says {symbol.conflict.source}; "
            f"the running release says {symbol.conflict.live}"
        )
    if symbol.status == "unverified":
        advice = f" The extra '{symbol.mended_by}' fixes that." if symbol.mended_by else ""
        return f"only the source was seen, since it did not import ({symbol.error}).{advice}"
    return REASONS.get(symbol.reason or "", "the source and the running release agree")
