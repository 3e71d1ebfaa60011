"""The two witnesses' data, and the keys under which their objects end up."""

from dataclasses import dataclass, field

from ..api import Package
from ..symbols import Symbol
from .extras import mending_extra
from .live_types import LiveFailure, LiveObject, LiveTestimony
from .source_types import (
    Candidate,
    SourceDefinition,
    SourceTestimony,
)

# Some of a `Symbol`'s fields, by name, which it validates.
Fields = dict[str, object]


class Testimony:
    """What both witnesses said of one release."""

    def __init__(self, package: Package, source: SourceTestimony, live: LiveTestimony) -> None:
        self.package = package
        self.source_modules = source["modules"]
        self.definitions = source["definitions"]
        self.live_modules = live["modules"]
        self.objects = live["objects"]
        self.virtual_modules = live["virtual_modules"]
        self.module_keys: dict[str, str] = {}
        self.object_keys: dict[int, str] = {}
        self.definition_keys: dict[int, str] = {}
        modules = self.source_modules.values()
        self.stored_names = {name for module in modules for name in module["stored"] or ()}
        for position, definition in enumerate(self.definitions):
            definition["position"] = position
        for position, described in enumerate(self.objects):
            described["position"] = position

    def definition(self, candidate: Candidate | None) -> SourceDefinition | None:
        """The definition that a candidate refers to, if it is one."""
        return (
            self.definitions[candidate["definition"]]
            if candidate and "definition" in candidate
            else None
        )

    def choose(self, candidates: list[Candidate], live: LiveObject | None) -> Candidate | None:
        """Of the things that the source says a name may be, the one that it turned out to be."""
        if len(candidates) < 2 or live is None:
            return next(iter(candidates), None)
        return max(candidates, key=lambda candidate: self._likeness(candidate, live))

    def _likeness(self, candidate: Candidate, live: LiveObject) -> int:
        definition = self.definition(candidate)
        is_foreign, is_compiled = live.get("own") is False, bool(live.get("compiled"))
        is_value = live["kind"] in ("attribute", "field", "enum-member")
        if definition is None:
            if "foreign" in candidate and candidate.get("when") != "type-checking":
                return 5 if is_foreign else int(live.get("value") != "None")
            return 4 if "unseen" in candidate and is_compiled and not is_foreign else 0
        if "line" in live and definition.get("first_line") == live["line"] and not is_foreign:
            return 7
        if definition.get("stub"):
            return 6 if is_compiled else -1
        if candidate.get("when") == "type-checking" and live["kind"] != "class":
            return 0
        if definition["kind"] == "attribute":
            if is_value:
                return 6 if definition.get("value") == live.get("value") else 1
            # A `def` or `class` statement would have made it the release's own, in Python.
            return 3 if is_foreign or is_compiled else 0
        return (
            2
            if not is_value and (definition["kind"] == "class") == (live["kind"] == "class")
            else 0
        )

    def unverified(self, failure: LiveFailure) -> Fields:
        """The fields of a symbol that could not be imported."""
        error = ": ".join(filter(None, (failure["type"], failure["message"])))
        return {
            "status": "unverified",
            "error": error,
            "mended_by": mending_extra(self.package, failure),
        }


@dataclass
class Filing:
    """One object, as each witness saw it, and where it is filed."""

    key: str
    public: bool
    live: LiveObject | None = None
    candidate: Candidate | None = None
    definition: SourceDefinition | None = None
    failure: LiveFailure | None = None
    """Why the live witness could not see it."""
    context: str | None = None
    """The reason that would explain its being absent from the source, if there is one."""
    machinery: bool = False
    """It is in a class whose decorator or metaclass may rewrite members."""
    owner: SourceDefinition | None = None
    lazy: bool = False
    fields: Fields = field(default_factory=dict)

    @property
    def is_class(self) -> bool:
        """Whether it is a class, by the live witness's word where there is one."""
        seen = self.live or self.definition
        return seen is not None and seen["kind"] == "class"


def make_symbol(fields: Fields, **more: object) -> Symbol:
    """The symbol that has all these fields."""
    return Symbol.model_validate({**fields, **more})
