"""Follow a reference in one release."""

from abc import ABC, abstractmethod
from typing import Literal, NamedTuple, assert_never

from reconcile.api import Api, Resolved
from reconcile.suggestions import Suggester
from reconcile.symbols import FUNCTION_KINDS, SELF, VALUE_KINDS, Symbol

from ..flow.references import (
    Access,
    Awaited,
    Called,
    Condition,
    Constructor,
    Either,
    Entered,
    Imported,
    Inherited,
    InstanceOf,
    Member,
    Own,
    Reference,
    Settled,
    Unbound,
    VersionOf,
    dotted,
)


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


class Miss(NamedTuple):
    """A name that a release lacks, or may lack."""

    path: str
    found: Resolved
    holder: Value | None = None
    """What lacks the name; None for a module that `import` does not find."""


class Nothing(NamedTuple):
    """No verdict on the use."""

    why: Literal["unresolved", "undescribed", "reported", "not ours"]


UNRESOLVED = Nothing("unresolved")
UNDESCRIBED = Nothing("undescribed")
REPORTED = Nothing("reported")
NOT_OURS = Nothing("not ours")
Evaluated = Value | Miss | Nothing


class Evaluator(ABC):
    """Follows references in one release, each once."""

    def __init__(self, api: Api, roots: frozenset[str]) -> None:
        """`roots` are the import names of any of the package's releases."""
        self.api = api
        self.suggester = Suggester(api)
        self._roots = roots
        self._outcomes: dict[Reference, Evaluated] = {}

    @abstractmethod
    def holds(self, condition: Reference) -> bool | None:
        """Whether a condition holds on this release; None where it cannot be told."""

    def owns(self, path: str) -> bool:
        """Whether a dotted path is inside the package."""
        return any(f"{path}.".startswith(f"{root}.") for root in self._roots)

    def evaluate(self, reference: Reference) -> Evaluated:
        """What a linked reference comes to."""
        outcome = self._outcomes.get(reference)
        if outcome is None:
            outcome = self._outcomes[reference] = self._evaluate(reference)
        return outcome

    def subclasses_with(self, cls: Symbol, name: str) -> list[Symbol]:
        """The members of that name which the release's subclasses of a class define."""
        members = (self.api.symbols[key] for key in self.api.keys_by_name.get(name, ()))
        return [
            m
            for m in members
            if (owner := self.api.symbols.get(m.parent)) and cls.key in owner.ancestors
        ]

    def _evaluate(self, reference: Reference) -> Evaluated:
        if isinstance(reference, Access):
            if type(reference) is Member and (path := dotted(reference)) in self._roots:
                return self._module(path or "")  # a package inside a namespace that others share
            return self._step(self.evaluate(reference.base), reference)
        if isinstance(reference, Imported):
            return self._module(reference.name)
        if isinstance(reference, Unbound):
            return self._unbound(reference.name, [dotted(star) or "" for star in reference.stars])
        if isinstance(reference, Either):
            holds = self.holds(reference.condition)
            choice = None if holds is None else reference.first if holds else reference.second
            return self.evaluate(choice) if choice else NOT_OURS
        if isinstance(reference, Own | VersionOf | Condition):
            return NOT_OURS
        assert_never(reference)

    def _step(self, base: Evaluated, step: Access) -> Evaluated:
        if isinstance(base, Miss):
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
                return Value("instance", base.symbol, base.path, exact=False)
            case Inherited():
                return Value("instance", base.symbol, base.path, mixed=step.mixed)
            case Constructor():
                return base._replace(form="itself") if base.form == "instance" else UNRESOLVED
            case Awaited():
                is_coroutine = base.form == "result" and base.symbol.call == "coroutine"
                return self._result_of(base) if is_coroutine else UNRESOLVED
            case Entered():
                return self._entered(base)
            case _:
                assert_never(step)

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
        found = self.api.attribute(holder.symbol, name)
        return self._outcome(found, f"{holder.path}.{name}", holder)

    def _outcome(self, found: Resolved, path: str, holder: Value | None) -> Evaluated:
        if found.presence != "present":
            return Miss(path, found, holder)
        if found.symbol is None:
            return UNDESCRIBED
        if holder is None or holder.symbol.kind != "class":
            return Value("itself", found.symbol, path)
        return Value(
            "itself",
            found.symbol,
            path,
            holder.symbol,
            holder.form == "instance" or holder.on_instance,
            holder.exact,
            holder.mixed,
        )

    def _as_instance(self, value: Value) -> Value | None:
        symbol = value.symbol
        if value.form == "instance":
            return value
        if symbol.kind == "enum-member" and value.owner:
            return Value("instance", value.owner, value.owner.path)
        is_read = symbol.kind in VALUE_KINDS and (value.on_instance or symbol.kind == "attribute")
        instance = self._result_of(value) if is_read else None
        return instance if isinstance(instance, Value) else None

    def _result_of(self, value: Value) -> Evaluated:
        key = value.symbol.instance_of
        if key == SELF and value.owner:
            return Value("instance", value.owner, value.owner.path, exact=False, mixed=value.mixed)
        cls = self.api.symbols.get(key or "")
        is_known = (
            cls is not None
            and cls.kind == "class"
            and cls.status != "unverified"
            and cls.model != "typeddict"
        )
        return Value("instance", cls, cls.path, exact=False) if cls and is_known else UNRESOLVED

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
            # `__new__` may hand out something else, as a factory does.
            return Value(
                "instance", symbol, callee.path, exact="__new__" not in self.api.members(symbol)
            )
        return self._result_of(callee) if symbol.call == "plain" else callee._replace(form="result")
