"""The two witnesses' data, and the keys under which their objects end up."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from packaging.utils import canonicalize_name

from ..symbols import Alteration, Package, Symbol
from ..versions import requirements_by_extra
from .witness_types import (
    Candidate,
    LiveAlteration,
    LiveFailure,
    LiveObject,
    LiveTestimony,
    SourceDefinition,
    SourceTestimony,
)

# Some of a `Symbol`'s fields, by name, which it validates.
Fields = dict[str, object]

DECORATION = re.compile(r"^(python|py)-?|-?(python|py|sdk|client|binary|api)$")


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
        self.loaded_with_root = {
            root: set(self.live_modules.get(root, {}).get("loads", ())) for root in package.roots
        }
        self._extras: dict[str, str | None] = {}  # by error, which all under a module share
        self.calls = source["calls"]
        self.fills_unknown = source["fills_unknown"]
        # The modules that set an attribute of each name on other objects, and that delete one.
        self.stored_names: dict[str, list[str]] = {}
        self.removed_names: dict[str, list[str]] = {}
        # The modules that only raise, with all under them; and by package, what they say.
        self.withdrawn: set[str] = set()
        self.withdrawn_from: dict[str, dict[str, str]] = {}
        for name, module in sorted(self.source_modules.items()):
            for attribute in module["stored"] or ():
                self.stored_names.setdefault(attribute, []).append(name)
            for attribute in module["removed"] or ():
                self.removed_names.setdefault(attribute, []).append(name)
            self._note_if_withdrawn(name)
        for position, definition in enumerate(self.definitions):
            definition["position"] = position
        for position, described in enumerate(self.objects):
            described["position"] = position

    def _note_if_withdrawn(self, name: str) -> None:
        failure = self.live_modules.get(name, {}).get("failure")
        raised = (
            self.source_modules[name]["raises"] and failure and failure.get("raised_in") == name
        )
        if (parent := name.rpartition(".")[0]) in self.withdrawn:
            self.withdrawn.add(name)
        elif failure and raised and parent in self.source_modules:
            self.withdrawn.add(name)
            self.withdrawn_from.setdefault(parent, {})[name[len(parent) + 1 :]] = failure["message"]

    def alterations(self, seen: Mapping[str, LiveAlteration]) -> dict[str, Alteration]:
        """Those of a namespace's alterations for which it is known which imports make them."""
        found = {}
        for name, alteration in seen.items():
            step = [alteration["by"]] if alteration["by"] else []
            loaded = self.live_modules.get(alteration["by"], {}).get("loads", [])
            if alteration["how"] == "deleted":
                by = [
                    *step,
                    *(m for m in self.removed_names.get(name, ()) if m in loaded or not step),
                ]
            else:  # any module that the step loaded may be the one that did it
                by = [*step, *self.stored_names.get(name, ()), *loaded]
            if by:
                found[name] = Alteration(how=alteration["how"], by=tuple(dict.fromkeys(by)))
        return found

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
        if (cause := f"{error} {failure.get('missing')}") not in self._extras:
            self._extras[cause] = mending_extra(self.package, failure)
        return {"status": "unverified", "error": error, "mended_by": self._extras[cause]}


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
    deleted_elsewhere: bool = False
    """Another module deletes an attribute of its name."""
    fields: Fields = field(default_factory=dict)

    @property
    def is_class(self) -> bool:
        """Whether it is a class, by the live witness's word where there is one."""
        seen = self.live or self.definition
        return seen is not None and seen["kind"] == "class"


def make_symbol(fields: Fields, **more: object) -> Symbol:
    """The symbol that has all these fields."""
    return Symbol.model_validate({**fields, **more})


def mending_extra(package: Package, failure: LiveFailure) -> str | None:
    """The smallest extra that supplies the missing module, or that the error itself names."""
    name = re.escape(package.name).replace(r"\-", "[-_.]")
    for named in re.findall(rf"(?i)\b{name}\[([\w.-]+)\]", failure["message"]):
        if canonicalize_name(named) in package.extras:
            return canonicalize_name(named)
    missing = failure.get("missing")
    if not missing:
        return None
    wanted = {canonicalize_name(missing), canonicalize_name(missing.partition(".")[0])}
    supplied = requirements_by_extra(package.name, package.requires, package.extras)
    exact = [extra for extra, names in supplied.items() if extra and wanted & set(names)]
    alike = [
        extra
        for extra, names in supplied.items()
        if extra and wanted & {DECORATION.sub("", name) for name in names}
    ]
    # Among equals, the one that names it directly rather than through another extra.
    direct = " ".join(line for line in package.requires if not line.startswith(f"{package.name}["))
    return min(
        exact or alike,
        key=lambda extra: (len(supplied[extra]), f'"{extra}"' not in direct, extra),
        default=None,
    )
