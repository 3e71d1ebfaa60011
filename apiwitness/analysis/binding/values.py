"""Follow a reference in one release."""

import re
from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping
from functools import cached_property
from typing import Literal, NamedTuple, Self, assert_never

from reconcile.api import Api, Presence, Receiver, Resolved
from reconcile.suggestions import Suggester
from reconcile.symbols import FUNCTION_KINDS, SELF, VALUE_KINDS, Parameter, Symbol

from ..flow.references import (
    Access,
    Awaited,
    Called,
    Condition,
    Constructor,
    Declared,
    Either,
    Entered,
    Imported,
    Inferred,
    Inherited,
    InstanceOf,
    Item,
    Lost,
    Member,
    OneOf,
    Own,
    Reference,
    Settled,
    Supports,
    Unbound,
    VersionOf,
    dotted,
    is_under,
)
from ..models import Grounds


class Value(NamedTuple):
    """What a reference comes to in a release that has it."""

    form: Literal["itself", "instance", "result"]
    """The symbol, an instance of it, or what calling it gave before it is awaited or entered."""
    symbol: Symbol
    path: str
    owner: Symbol | None = None
    """The class that it was reached through."""
    on_instance: bool = False
    exact: bool = True
    """False where the instance, or the owner, may be of a subclass."""
    mixed: bool = False
    """Another base of the user's class may supply what this one lacks."""
    grounds: Grounds = "direct"
    """How sure it is that the code means this."""
    is_extended: bool = False
    """It is the base of a class of the user's, which may get more names at run time."""

    def inferred(self) -> "Value":
        """The same value, on no better grounds than inference."""
        return self._replace(grounds="inferred") if self.grounds == "direct" else self


class Miss(NamedTuple):
    """A name that a release lacks, or may lack."""

    path: str
    found: Resolved
    holder: Value | None = None
    """What lacks the name; None for a module that `import` does not find."""
    grounds: Grounds = "direct"


class OpenName(NamedTuple):
    """A name that a snapshot cannot settle, and that looking it up in the running release may."""

    path: str
    on_instance: bool
    """Its last step is on an instance."""
    is_lacking: bool = False
    """The snapshot lacks it, but no witness has seen an instance. It is never answered `absent`."""


class Layout(NamedTuple):
    """A callable's parameters, arranged for binding many calls."""

    slots: list[Parameter]
    by_keyword: dict[str, Parameter]
    strict: list[Parameter]
    """Those that may object to being left out, or to what they are given."""


class Nothing(NamedTuple):
    """Why a reference comes to neither a value nor a missing name."""

    why: Literal["unresolved", "undescribed", "reported", "not ours"]


UNRESOLVED = Nothing("unresolved")
UNDESCRIBED = Nothing("undescribed")
REPORTED = Nothing("reported")
NOT_OURS = Nothing("not ours")
Evaluated = Value | Miss | Nothing
VENDORED = re.compile(r"vendor|extern|third_?party|bundled")


def _instance(cls: Symbol, made_from: Value, path: str | None = None, exact: bool = True) -> Value:
    return Value("instance", cls, path or cls.path, exact=exact, grounds=made_from.grounds)


class Evaluator(ABC):
    """Follows references in one release, each once."""

    def __init__(
        self, api: Api, roots: frozenset[str], platform: str, imports: Collection[str] | None = None
    ) -> None:
        """`roots` are the import names of any of the package's releases.

        `imports` are the dotted paths that the whole program imports, if it is a whole program.
        """
        self.platform = platform
        self._imports = imports
        self.api = api
        self.suggester = Suggester(api)
        self.looked_up: Mapping[OpenName, Presence] = {}
        """What the running release said of some open names."""
        self.open_names: set[OpenName] = set()
        """The names that were used, and that the snapshot cannot settle."""
        self._roots = roots
        self._layouts: dict[str, Layout] = {}
        self._outcomes: dict[Reference, Evaluated] = {}

    @abstractmethod
    def decides(self, condition: Reference) -> bool | None:
        """Whether a condition holds; None unless this release settles it."""

    def without_widening(self) -> Self:
        """One that sees only what a partial snapshot holds so far."""
        api = self.api.examined
        return self if api is self.api else type(self)(api, self._roots, self.platform)

    def owns(self, path: str) -> bool:
        """Whether a dotted path is inside the package."""
        return is_under(path, self._roots)

    def evaluate(self, reference: Reference) -> Evaluated:
        """What a linked reference comes to."""
        outcome = self._outcomes.get(reference)
        if outcome is None:
            outcome = self._outcomes[reference] = self._evaluate(reference)
        return outcome

    def layout(self, symbol: Symbol) -> Layout:
        """How a function or class takes its arguments."""
        if symbol.key not in self._layouts:
            parameters = symbol.parameters or ()
            self._layouts[symbol.key] = Layout(
                [p for p in parameters if p.positional],
                {keyword: p for p in reversed(parameters) for keyword in p.keywords},
                [p for p in parameters if p.required or symbol.model or symbol.deprecation_of(p)],
            )
        return self._layouts[symbol.key]

    def subclasses_with(self, cls: Symbol, name: str) -> list[Symbol]:
        """The members of that name which the release's subclasses of a class define."""
        imports = {*(self._imports or ()), cls.parent}
        members = self.api.in_subclasses(cls, name)
        return [m for m in members if self.api.is_in_sight(self.api.symbols[m.parent], imports)]

    def _evaluate(self, reference: Reference) -> Evaluated:
        if isinstance(reference, Access):
            if type(reference) is Member and (path := dotted(reference)) in self._roots:
                return self._module(path or "")  # a package inside a namespace that others share
            base = self.evaluate(reference.base)
            if base is NOT_OURS and type(reference) is Member and reference.name in self._roots:
                return self._alias(dotted(reference) or "")
            return self._step(base, reference)
        if isinstance(reference, Imported):
            return (
                self._module(reference.name)
                if self.owns(reference.name)
                else self._alias(reference.name)
            )
        if isinstance(reference, Unbound):
            return self._unbound(reference.name, [dotted(star) or "" for star in reference.stars])
        if isinstance(reference, Either):
            holds = self.decides(reference.condition)
            if holds is None:
                return self._any_of(reference.choices)
            choice = reference.first if holds else reference.second
            return self.evaluate(choice) if choice else NOT_OURS
        if isinstance(reference, OneOf):
            return self._any_of(reference.choices)
        if isinstance(reference, Own | VersionOf | Condition):
            return NOT_OURS
        assert_never(reference)

    def _step(self, base: Evaluated, step: Access) -> Evaluated:
        if isinstance(base, Miss):
            if type(step) is Inferred:
                return base._replace(grounds="inferred")
            return (
                base._replace(path=f"{base.path}.{step.name}") if type(step) is Member else REPORTED
            )
        if isinstance(base, Nothing):
            return UNRESOLVED if base is UNDESCRIBED and type(step) is not Settled else base
        match step:
            case Settled():
                return base
            case Member():
                return self._attribute(base, step.name)
            case Called():
                return self._call(base)
            case InstanceOf() | Inherited() if base.symbol.kind != "class" or base.form != "itself":
                return UNRESOLVED
            case InstanceOf():
                return _instance(base.symbol, base, base.path, exact=False).inferred()
            case Inherited(on_class=True):
                return base.inferred()._replace(owner=None, exact=False, mixed=step.mixed)
            case Inherited():
                return _instance(base.symbol, base, base.path)._replace(
                    mixed=step.mixed, is_extended=True
                )
            case Inferred():
                return base.inferred()
            case Declared():
                return self._declared(base, step.owners)
            case Item() | Lost():
                return UNRESOLVED
            case Supports():
                return self._special_method(base, step.method)
            case Constructor():
                return base._replace(form="itself") if base.form == "instance" else UNRESOLVED
            case Awaited():
                is_coroutine = base.form == "result" and base.symbol.call == "coroutine"
                return self._result_of(base) if is_coroutine else UNRESOLVED
            case Entered():
                return self._entered(base)
            case _:
                assert_never(step)

    def _any_of(self, choices: tuple[Reference | None, ...]) -> Evaluated:
        """The value that all the known choices share; choices that differ are not followed."""
        outcomes = [self.evaluate(choice) for choice in choices if choice]
        values = [outcome for outcome in outcomes if isinstance(outcome, Value)]
        if REPORTED in outcomes or any(isinstance(outcome, Miss) for outcome in outcomes):
            return REPORTED
        if len({(value.form, value.symbol.key) for value in values}) == 1:
            return values[0].inferred()._replace(exact=all(value.exact for value in values))
        return NOT_OURS if all(outcome is NOT_OURS for outcome in outcomes) else UNRESOLVED

    def _declared(self, value: Value, owners: tuple[Reference, ...]) -> Evaluated:
        """What reading a class attribute gives. Descriptors and metaclasses can change that."""
        if value.form == "itself":
            return value.inferred() if value.symbol.kind in ("class", "module") else UNRESOLVED
        bases = (self.evaluate(owner) for owner in owners)
        is_replaced = (
            value.form == "result"
            or self.api.is_descriptor(value.symbol)
            or (
                value.grounds == "direct"
                and any(
                    isinstance(b, Value)
                    and b.symbol.kind == "class"
                    and self.api.rewrites_members(b.symbol)
                    for b in bases
                )
            )
        )
        return UNRESOLVED if is_replaced else value.inferred()

    def _special_method(self, base: Value, method: str) -> Evaluated:
        instance = self._as_instance(base) if base.form != "result" else None
        if instance is None or base.symbol.proxy:
            return NOT_OURS
        return self._attribute(instance._replace(form="itself"), method)  # Python asks the type

    def _alias(self, path: str) -> Evaluated:
        """Another package may have ours as an attribute, as `requests.packages.urllib3` is."""
        parts = path.split(".")
        at = next((at for at, part in enumerate(parts) if at and part in self._roots), None)
        if at is None or VENDORED.search(".".join(parts[:at])):
            return NOT_OURS
        outcome = self._module(".".join(parts[at:]))
        return outcome if isinstance(outcome, Nothing) else outcome._replace(grounds="name")

    def unloaded(self, reference: Reference) -> Miss | None:
        """The step of a dotted path that is there only after an import which the program lacks."""
        if self._imports is None or type(reference) is not Member:
            return None
        if above := self.unloaded(reference.base):
            return above
        holder = self.evaluate(reference.base)
        if not isinstance(holder, Value) or holder.symbol.kind != "module":
            return None
        if holder.grounds == "name":
            return None  # the other package does its own importing
        found = self.api.after_importing(self._loaded, holder.symbol, reference.name)
        path = f"{holder.path}.{reference.name}"
        return Miss(path, found, holder, "inferred") if found.presence == "absent" else None

    @cached_property
    def _loaded(self) -> frozenset[str]:
        paths = (path.split(".") for path in self._imports or () if self.owns(path))
        prefixes = {".".join(parts[:end]) for parts in paths for end in range(1, len(parts) + 1)}
        return frozenset(p for p in prefixes if self.api.module(p).symbol is not None)

    def _entered(self, base: Value) -> Evaluated:
        if base.form == "result" or (instance := self._as_instance(base)) is None:
            return UNRESOLVED
        entered = (self._attribute(instance, name) for name in ("__enter__", "__aenter__"))
        return next(
            (self._result_of(method) for method in entered if isinstance(method, Value)), UNRESOLVED
        )

    def _module(self, name: str) -> Evaluated:
        if not self.owns(name):
            return NOT_OURS
        return self._outcome(self.api.module(name), name, None)

    def _unbound(self, name: str, modules: list[str]) -> Evaluated:
        if not modules:
            symbols = self.suggester.named(name)
            is_clear = (
                len(symbols) == 1
                and symbols[0].kind == "class"
                and symbols[0].status != "unverified"
            )
            # In an example, `Toolkit.add(tool)` is how one speaks of calling it on an instance.
            return (
                Value("itself", symbols[0], symbols[0].path, on_instance=True)
                if is_clear
                else NOT_OURS
            )
        outcome: Evaluated = NOT_OURS
        for module in modules:
            holder = self._module(module)
            if isinstance(holder, Value) and not isinstance(
                outcome := self._attribute(holder, name), Miss
            ):
                return outcome
        return outcome

    def _attribute(self, base: Value, name: str) -> Evaluated:
        if base.form == "result":
            return UNRESOLVED
        holder = self._as_instance(base) if base.symbol.kind in VALUE_KINDS else base
        if holder is None or holder.symbol.kind not in ("module", "class"):
            return UNRESOLVED
        is_either = holder.on_instance or holder.is_extended or holder.symbol.kind != "class"
        receiver: Receiver = "instance" if holder.form == "instance" else "class"
        found = self.api.attribute(holder.symbol, name, None if is_either else receiver)
        return self._outcome(found, f"{holder.path}.{name}", holder)

    def _outcome(self, found: Resolved, path: str, holder: Value | None) -> Evaluated:
        if found.presence != "present":
            sure = holder.inferred() if holder and holder.is_extended else holder
            return Miss(path, found, holder, sure.grounds if sure else "direct")
        if found.symbol is None:
            return UNDESCRIBED
        if holder is None or holder.symbol.kind != "class":
            return Value(
                "itself", found.symbol, path, grounds=holder.grounds if holder else "direct"
            )
        # A class is an instance of its metaclass.
        is_of_metaclass = found.symbol.parent not in (holder.symbol.key, *holder.symbol.ancestors)
        return Value(
            "itself",
            found.symbol,
            path,
            holder.symbol,
            holder.form == "instance" or holder.on_instance or is_of_metaclass,
            holder.exact,
            holder.mixed,
            holder.grounds,
        )

    def _as_instance(self, value: Value) -> Value | None:
        symbol = value.symbol
        if value.form == "instance":
            return value
        if symbol.kind == "enum-member" and value.owner:
            return _instance(value.owner, value)
        is_read = symbol.kind in VALUE_KINDS and (value.on_instance or symbol.kind == "attribute")
        instance = self._result_of(value) if is_read else None
        return instance if isinstance(instance, Value) else None

    def _result_of(self, value: Value) -> Evaluated:
        if value.symbol.instance_of == SELF and value.owner:
            return _instance(value.owner, value, exact=False).inferred()._replace(mixed=value.mixed)
        cls = self.api.instance_class(value.symbol)
        if (
            cls is None
            or cls.kind != "class"
            or cls.status == "unverified"
            or cls.model == "typeddict"
        ):
            return UNRESOLVED
        return _instance(cls, value, exact=False).inferred()

    def callee(self, value: Value) -> Value | None:
        """The function or class that calling a value runs."""
        if value.form == "itself" and value.symbol.kind not in VALUE_KINDS:
            return value
        instance = self._as_instance(value) if value.form != "result" else None
        method = self._attribute(instance, "__call__") if instance else None
        return (
            method if isinstance(method, Value) and method.symbol.kind in FUNCTION_KINDS else None
        )

    def _call(self, base: Value) -> Evaluated:
        callee = self.callee(base)
        if callee is None or callee.symbol.model == "typeddict":
            return UNRESOLVED
        symbol = callee.symbol
        if symbol.kind == "class":
            if callee.exact and self.api.builds_itself(symbol):
                return _instance(symbol, callee, callee.path)
            # `__new__` or a metaclass may hand out something else, as a factory does.
            return _instance(symbol, callee, callee.path, exact=False).inferred()
        return self._result_of(callee) if symbol.call == "plain" else callee._replace(form="result")
