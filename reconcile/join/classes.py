"""Make the symbols for a class and its members, with the release's own calls to its methods."""

from collections import defaultdict
from collections.abc import Iterator

from ..hierarchy import CLOSED_MODELS, PLAIN_METACLASSES, Hierarchy
from ..paths import SPECIAL_METHODS
from ..symbols import Invocation, Symbol, is_public_member
from .parameters import join_parameters, source_parameters, unconfirmed_parameters
from .reasons import PLAIN_DECORATORS, VERIFIED, explained, source_kind
from .testimony import Fields, Filing, Testimony, make_symbol
from .values import common_fields, instance_of, join_value
from .witness_types import (
    AssignedAttribute,
    Candidate,
    LiveObject,
    SourceDefinition,
    WrittenCall,
    WrittenValue,
)

# With the special methods, all that is recorded of what a foreign base has that starts with `_`.
HOOKS = frozenset({"__get__", "__set_name__", "__init_subclass__"})
MOST_ANCESTORS = 100

METHODS = ("method", "classmethod", "staticmethod")


class ClassJoiner:
    """Joins classes, and gathers the other distributions' classes that they inherit from."""

    def __init__(self, testimony: Testimony) -> None:
        self._testimony = testimony
        self.foreign_bases: dict[str, tuple[str, ...]] = {}
        self._bases = {base for live in testimony.objects for base in live.get("bases", ())}
        self._definitions = {
            key: testimony.definitions[at] for at, key in testimony.definition_keys.items()
        }

    def join(self, entry: Filing) -> list[Symbol]:
        """The class's symbol, then those of all that is under it."""
        live = entry.live or {}
        definition = (
            entry.definition if entry.definition and entry.definition["kind"] == "class" else {}
        )
        fields = common_fields(entry, self._testimony)
        symbols: list[Symbol] = []
        undescribed: dict[str, str] = {}
        if live.get("own") is False:
            fields["open"] = "mro" not in live
        else:
            symbols, undescribed = self._members(entry, definition)
            served = "__getattr__" in live.get("members", ())
            fields["open"] = (
                served
                or bool(definition.get("assigns_unknown"))
                or self._has_hidden_state(live, definition)
                or ("instances_filled" in definition and live.get("model") not in CLOSED_MODELS)
                or self._is_blank(live, definition)
            )
            fields["filled"] = definition.get("filled", False)
            fields["altered"] = self._testimony.alterations(live.get("altered", {}))
        fields.update(
            self._live_fields(entry.key, live, definition)
            if live
            else self._source_fields(definition)
        )
        if fields["status"] == "verified" and (
            reason := self._constructor_reason(live, definition)
        ):
            fields.update(explained(reason))
        members = sorted(symbol.name for symbol in symbols if symbol.parent == entry.key)
        return [
            make_symbol(fields, kind="class", members=members, imported=undescribed),
            *symbols,
        ]

    def _has_hidden_state(self, live: LiveObject, definition: SourceDefinition) -> bool:
        """Without source, nothing shows which attributes a constructor assigns."""
        has_code = "line" in live.get("members", {}).get("__init__", {})
        return (
            has_code and not live.get("model") and (not definition or bool(definition.get("stub")))
        )

    def _is_blank(self, live: LiveObject, definition: SourceDefinition) -> bool:
        """A class with nothing in it and no subclass is something to put attributes on."""
        names = {*live.get("members", ()), *definition.get("assigned", ())}
        is_alone = len(live.get("mro", ())) == 1 and live["position"] not in self._bases
        return (
            self._testimony.fills_unknown
            and is_alone
            and bool(definition)
            and self._testimony.objects[live["metaclass"]].get("name") in PLAIN_METACLASSES
            and not (live.get("compiled") or live.get("model"))
            and names <= {"__init__", "__repr__"}
        )

    def _key(self, position: int) -> str:
        """An ancestor's key, which for another distribution's class is its qualified name."""
        base = self._testimony.objects[position]
        if base.get("own") and position in self._testimony.object_keys:
            return self._testimony.object_keys[position]
        name = base.get("name") or "?"
        # Private and other special names differ between patch releases of Python.
        names = base.get("names") or base.get("members", ())
        self.foreign_bases[name] = tuple(
            n for n in names if n[0] != "_" or n in SPECIAL_METHODS or n in HOOKS
        )
        return name

    def _live_fields(self, key: str, live: LiveObject, definition: SourceDefinition) -> Fields:
        constructor = live.get("constructor", {})
        owner_key = (
            self._key(constructor["owner"]) if "owner" in constructor and live["own"] else None
        )
        method = self._written_method(
            self._definitions.get(owner_key or "", {}), constructor.get("method", "")
        )
        mro = [self._key(position) for position in live.get("mro", ())]
        written: dict[str, WrittenValue] = {}
        if live.get("model"):
            lineage = [definition, *(self._definitions.get(ancestor, {}) for ancestor in mro)]
            for ancestor in reversed([*lineage, *self._source_ancestors(definition)]):
                written.update(self._written_members(ancestor))
        written.update({parameter["name"]: parameter for parameter in method.get("parameters", ())})
        metaclass = self._key(live["metaclass"]) if "metaclass" in live else None
        return {
            "parameters": join_parameters(
                live["parameters"], written, live.get("compiled", False) and not constructor
            ),
            "loose": live.get("loose", False),
            "constructor": f"{owner_key}.{constructor['method']}" if owner_key else None,
            "bases": [self._key(position) for position in live.get("bases", ())],
            "ancestors": mro,
            "metaclass": None if metaclass == "builtins.type" else metaclass,
            "abstract": live.get("abstract", ()),
            "model": live.get("model"),
            "dump_keys": live.get("dump_keys"),
            "unknown_keywords": live.get("extra"),
        }

    def _source_fields(self, definition: SourceDefinition) -> Fields:
        def key_of(base: Candidate) -> str:
            return self._testimony.definition_keys.get(base.get("definition", -1)) or base.get(
                "foreign", "?"
            )

        ancestors = self._source_ancestors(definition)
        methods = (self._written_method(cls, "__init__") for cls in (definition, *ancestors))
        method = next(filter(None, methods), None)
        written = unconfirmed_parameters(source_parameters(method, "method")) if method else None
        keys = (self._testimony.definition_keys.get(cls["position"]) for cls in ancestors)
        return {
            "parameters": written,
            "bases": [key_of(base) for base in definition.get("bases", ())],
            "ancestors": [key for key in keys if key],
        }

    def _source_ancestors(self, definition: SourceDefinition) -> list[SourceDefinition]:
        lineage = [definition]
        for cls in lineage:
            for base in map(self._testimony.definition, cls.get("bases", ())):
                is_new = (
                    base and base["kind"] == "class" and all(base is not seen for seen in lineage)
                )
                if base and is_new and len(lineage) < MOST_ANCESTORS:
                    lineage.append(base)
        return lineage[1:]

    def _written_members(
        self, definition: SourceDefinition
    ) -> Iterator[tuple[str, SourceDefinition]]:
        for name, candidates in definition.get("members", {}).items():
            if member := self._testimony.definition(next(iter(candidates), None)):
                yield name, member

    def _written_method(self, definition: SourceDefinition, name: str) -> SourceDefinition:
        candidates = definition.get("members", {}).get(name, [])
        return self._testimony.definition(next(iter(candidates), None)) or {}

    def _constructor_reason(self, live: LiveObject, definition: SourceDefinition) -> str | None:
        constructor = live.get("constructor")
        if constructor is None:
            return None
        owner = self._testimony.objects[constructor["owner"]] if "owner" in constructor else None
        if owner is not None and not owner.get("own"):
            return "inherited-constructor"
        method = (owner or {}).get("members", {}).get(constructor["method"], {})
        return (
            "generated-constructor"
            if owner is None or (live.get("model") and method.get("generated"))
            else None
        )

    def _members(
        self, entry: Filing, definition: SourceDefinition
    ) -> tuple[list[Symbol], dict[str, str]]:
        """The members' symbols, and the names that are there but are no part of any API."""
        live_members = (entry.live or {}).get("members", {})
        written = definition.get("members", {})
        assigned = definition.get("assigned", {})
        machinery = self._has_machinery(entry, definition)
        symbols: list[Symbol] = []
        undescribed: dict[str, str] = {}
        for name in sorted({*live_members, *written, *assigned}):
            live = live_members.get(name)
            candidate = self._testimony.choose(self._candidates(name, live, definition), live)
            member = Filing(
                f"{entry.key}.{name}",
                entry.public and is_public_member(name),
                live,
                candidate,
                self._testimony.definition(candidate),
                entry.failure,
                context=self._context(name, entry, definition, machinery),
                machinery=machinery,
                owner=definition,
            )
            if self._is_instance_attribute(name, member, definition):
                if not self._is_inherited_property(name, entry):
                    symbols.append(self._instance_attribute(member, assigned[name], definition))
            elif name.startswith("__") and name.endswith("__") and not _is_special(member):
                continue
            elif candidate is None and live is not None and self._is_plumbing(name, live, entry):
                undescribed[name] = ""
            elif live is not None or member.definition is not None:
                symbols += self._member_symbols(member, entry)
        return symbols, undescribed

    def _candidates(
        self, name: str, live: LiveObject | None, definition: SourceDefinition
    ) -> list[Candidate]:
        found = definition.get("members", {}).get(name, [])
        if not found and live is not None and live["kind"] == "field":
            # A TypedDict copies its bases' keys, and keeps no trace of the bases.
            inherited = (
                cls.get("members", {}).get(name) for cls in self._source_ancestors(definition)
            )
            found = next(filter(None, inherited), [])
        return found

    def _member_symbols(self, member: Filing, owner: Filing) -> list[Symbol]:
        if owner.live is None and not owner.failure:
            member.fields = {"status": "explained", "reason": "conditional", "conflict": None}
        if member.live is not None and "object" in member.live:
            if self._testimony.object_keys.get(member.live["object"]) == member.key:
                member.live = self._testimony.objects[member.live["object"]]
                return self.join(member)
            # A class kept in an attribute is described where it is filed.
            member.live = {"kind": "attribute", "callable": True}
            member.definition = member.definition and {"kind": "attribute"}
        elif member.is_class:
            is_nested = (member.definition or {}).get("owner") == (member.owner or {}).get("name")
            if is_nested and member.key.count(".") < MOST_ANCESTORS:
                return self.join(member)
            member.definition = {"kind": "attribute"}
        return [join_value(member, self._testimony)]

    def _is_instance_attribute(
        self, name: str, member: Filing, definition: SourceDefinition
    ) -> bool:
        if name not in definition.get("assigned", ()):
            return False
        return member.live.get("slot", False) if member.live else not _is_method(member)

    def _is_inherited_property(self, name: str, entry: Filing) -> bool:
        """Assigning to a base class's field or property makes no new attribute."""
        ancestors = (self._testimony.objects[at] for at in (entry.live or {}).get("mro", ()))
        kinds = (ancestor.get("members", {}).get(name, {}).get("kind") for ancestor in ancestors)
        return any(kind in ("field", "property") for kind in kinds)

    def _instance_attribute(
        self, member: Filing, assigned: AssignedAttribute, cls: SourceDefinition
    ) -> Symbol:
        declared = member.definition or {}
        status = VERIFIED if member.live else explained("instance-attribute")
        return make_symbol(
            self._testimony.unverified(member.failure) if member.failure else status,
            key=member.key,
            kind="instance-attribute",
            public=member.public,
            defined_in=cls["module"],
            file=cls["file"],
            line=assigned["line"],
            doc=assigned.get("doc") or declared.get("doc"),
            annotation=assigned.get("annotation") or declared.get("annotation"),
            default=assigned.get("default"),
            instance_of=instance_of(
                declared if "annotation" in declared else assigned, self._testimony
            ),
        )

    def _has_machinery(self, entry: Filing, definition: SourceDefinition) -> bool:
        live, objects = entry.live or {}, self._testimony.objects
        if live.get("model") or set(definition.get("decorators", ())) - PLAIN_DECORATORS:
            return True
        if "metaclass" in live and objects[live["metaclass"]].get("name") not in PLAIN_METACLASSES:
            return True
        hooks = (
            objects[at]
            for at in live.get("mro", ())[:-1]
            if objects[at].get("name") != "typing.Generic"
        )
        return any(
            "__init_subclass__" in base.get("members", base.get("names", ())) for base in hooks
        )

    def _context(
        self, name: str, entry: Filing, definition: SourceDefinition, machinery: bool
    ) -> str | None:
        if not definition or definition.get("stub"):
            if (entry.live or {}).get("compiled"):
                return "compiled"
            return (
                "made-by-call"
                if entry.definition and not definition
                else entry.context or "stub-only"
            )
        if machinery:
            return "class-machinery"
        if name in self._testimony.stored_names or name in (entry.live or {}).get("altered", ()):
            return "assigned-elsewhere"
        is_dynamic = self._testimony.source_modules[definition["module"]]["unlisted"] == "dynamic"
        return "bound-by-name" if is_dynamic or definition.get("dynamic") else None

    def _is_plumbing(self, name: str, live: LiveObject, entry: Filing) -> bool:
        """What a base class or a generator puts in every subclass, such as `model_config`."""
        if live["kind"] in ("field", "enum-member") or name in ("__init__", "__new__"):
            return False
        ancestors = (self._testimony.objects[at] for at in (entry.live or {}).get("mro", ()))
        return not is_public_member(name) or any(
            name in base.get("names", ()) for base in ancestors
        )


def _is_special(member: Filing) -> bool:
    """A special method, rather than one of the many special attributes that are no API."""
    is_property = member.live is None and source_kind(member) == "property"
    return _is_method(member) and not is_property


def _is_method(member: Filing) -> bool:
    if member.live is not None:
        return "call" in member.live or member.live.get("callable", False)
    return "call" in (member.definition or {})


def with_calls(classes: Hierarchy, testimony: Testimony) -> list[Symbol]:
    """The classes whose methods the release calls, with those calls, which overrides must take."""
    found: defaultdict[str, list[WrittenCall]] = defaultdict(list)
    for position, key in testimony.definition_keys.items():
        for call in testimony.definitions[position].get("calls", ()):
            method = classes.members(classes.symbols[key]).get(call["name"])
            if method is not None and method.kind in METHODS:
                found[key].append(call)
    originals = _sole_originals(classes, {call["name"] for call in testimony.calls})
    for call in testimony.calls:
        if (method := originals.get(call["name"])) and _fits(call, method):
            found[method.parent].append(call)
    return [
        classes.symbols[key].model_copy(update={"calls": _by_name(calls)})
        for key, calls in found.items()
    ]


def _sole_originals(classes: Hierarchy, names: set[str]) -> dict[str, Symbol]:
    """For each name that only one family of classes has, the method that the others override."""
    originals: defaultdict[str, list[Symbol]] = defaultdict(list)
    for cls in classes.symbols.values():
        for name in names.intersection(cls.members) if cls.kind == "class" else ():
            if not any(f"{key}.{name}" in classes.symbols for key in cls.ancestors):
                originals[name].append(classes.symbols[f"{cls.key}.{name}"])
    return {
        name: one for name, (one, *more) in originals.items() if not more and one.kind in METHODS
    }


def _fits(call: WrittenCall, method: Symbol) -> bool:
    """A call that the method itself would refuse is one to some other library's namesake."""
    parameters = method.parameters or ()
    kinds = {parameter.kind for parameter in parameters}
    count, keywords = call["positional"], set(call["keywords"])
    by_position = [parameter for parameter in parameters if parameter.positional][:count]
    rest = parameters[len(by_position) :]
    return (
        method.parameters is not None
        and (len(by_position) == count or "var_positional" in kinds)
        and ("var_keyword" in kinds or keywords <= {name for p in rest for name in p.keywords})
        and (call["partial"] or all(p.name in keywords for p in rest if p.required))
    )


def _by_name(calls: list[WrittenCall]) -> dict[str, tuple[Invocation, ...]]:
    by_name: defaultdict[str, list[Invocation]] = defaultdict(list)
    for call in calls:
        by_name[call["name"]].append(Invocation.model_validate(call))
    return {name: tuple(invocations) for name, invocations in by_name.items()}
