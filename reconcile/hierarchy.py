"""What a release's classes inherit, and what that makes of their instances and subclasses."""

from collections.abc import Iterator, Mapping

from .symbols import Invocation, Package, Symbol

# Bases that give an instance no attribute that the snapshot does not list.
BARE_BASES = frozenset({"builtins.object", "abc.ABC", "typing.Generic", "typing.Protocol"})
PLAIN_METACLASSES = frozenset({"builtins.type", "abc.ABCMeta"})
# Nothing can be assigned to their instances besides what they declare.
CLOSED_MODELS = frozenset({"pydantic", "namedtuple", "typeddict", "enum"})


class Hierarchy:
    """A release's symbols by key, and the questions about classes that their ancestry answers."""

    def __init__(self, package: Package, symbols: Mapping[str, Symbol]) -> None:
        self.package = package
        self.symbols = symbols
        self._members: dict[str, dict[str, Symbol]] = {}

    def lineage(self, cls: Symbol) -> Iterator[Symbol]:
        """The class, then its ancestors within the release."""
        yield cls
        yield from (self.symbols[key] for key in cls.ancestors if key in self.symbols)

    def members(self, cls: Symbol) -> dict[str, Symbol]:
        """A class's members, with those that it inherits within the release."""
        if cls.key not in self._members:
            members: dict[str, Symbol] = {}
            for owner in self.lineage(cls):
                for name in owner.members:
                    if name not in members or not members[name].exists:
                        members[name] = self.symbols[f"{owner.key}.{name}"]
            self._members[cls.key] = members
        return self._members[cls.key]

    def metaclasses(self, cls: Symbol) -> tuple[str, ...]:
        """The keys of a class's metaclass and of that one's ancestors."""
        key = cls.metaclass or "builtins.type"
        return (key, *self.symbols[key].ancestors) if key in self.symbols else (key,)

    def is_descriptor(self, cls: Symbol) -> bool:
        """Whether an instance of it, kept in a class's body, may not be what reading it gives."""
        return self._may_have_hook(cls, "__get__") or self._may_have_hook(cls, "__set_name__")

    def rewrites_members(self, cls: Symbol) -> bool:
        """Whether it may replace what the body of a subclass assigns, or add to it."""
        has_metaclass = cls.metaclass is not None and cls.metaclass not in PLAIN_METACLASSES
        return has_metaclass or bool(cls.model) or self._may_have_hook(cls, "__init_subclass__")

    def _may_have_hook(self, cls: Symbol, name: str) -> bool:
        foreign = self.package.foreign_bases
        return name in self.members(cls) or any(
            name in foreign[key] or self.package.format < 2  # which did not list these
            for key in cls.ancestors
            if key in foreign and key not in BARE_BASES
        )

    def builds_itself(self, cls: Symbol) -> bool:
        """Whether calling it gives just that class: no `__new__` or metaclass can step in."""
        metaclass = self.symbols.get(cls.metaclass or "")
        is_intercepted = metaclass is not None and "__call__" in self.members(metaclass)
        return not is_intercepted and not any("__new__" in c.members for c in self.lineage(cls))

    def instance_class(self, symbol: Symbol) -> Symbol | None:
        """The release's class of which a value, or a function's result, is an instance."""
        cls = self.symbols.get(symbol.instance_of or "")
        if cls is None or cls.kind != "class":
            return None
        owner = self.symbols.get(symbol.parent)
        is_in_body = symbol.kind in ("attribute", "field") and owner and owner.kind == "class"
        return None if is_in_body and "__get__" in self.members(cls) else cls

    def calls_to(self, cls: Symbol, name: str) -> list[Invocation]:
        """The ways in which the release calls that method on an instance of the class."""
        calls = []
        members = self.members(cls)
        for owner in self.lineage(cls):
            for call in owner.calls.get(name, ()):
                # A caller that a nearer class overrides may never run.
                callers = tuple(
                    caller
                    for caller in call.callers
                    if caller not in members or members[caller].parent == owner.key
                )
                if callers or not call.callers:
                    calls.append(call.model_copy(update={"callers": callers}))
        return calls
