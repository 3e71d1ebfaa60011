"""From a symptom to the parts of one release that it may be about, and a test for each."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from reconcile.api import Api, Presence
from reconcile.keywords import bodies_of, treatment_of
from reconcile.suggestions import Suggester, closest
from reconcile.symbols import FUNCTION_KINDS, Parameter, Symbol

from ...repair import Sought
from .models import BreakKind
from .symptoms import Symptom

CONSTRUCTORS = ("__init__", "__new__")


@dataclass(frozen=True)
class Suspicion:
    """One thing that the failing code needs of a package."""

    kind: BreakKind
    path: str
    parameter: str | None = None
    """The keyword, the required argument or the abstract method."""
    positional: int = 0
    """How many positional arguments the call passes, or the override takes."""
    others: tuple[str, ...] = ()
    """Its other paths, of which an earlier release may know only one."""

    def presence(self, api: Api) -> Presence:
        """Present if the release gives the code what it needs."""
        answers = [self._at(path, api) for path in (self.path, *self.others)]
        return "present" if "present" in answers else answers[0]

    def symbol_in(self, api: Api) -> Symbol | None:
        """What it is about, in that release."""
        found = (api.resolve(path).symbol for path in (self.path, *self.others))
        return next(filter(None, found), None)

    @property
    def word(self) -> str:
        """The name that the source of a release which has it must hold."""
        return self.parameter or self.path.rpartition(".")[2]

    def is_left_to_kwargs(self, api: Api) -> bool:
        """Whether it is a keyword that no parameter names, and that nothing is seen to refuse."""
        callee = self.symbol_in(api) if self.kind == "keyword" else None
        is_open = callee is not None and treatment_of(self.word, callee, api) == "unknown"
        return is_open and self.presence(api) == "absent"

    def is_swallowed(self, api: Api) -> bool:
        """Whether such a keyword stays in a `**kwargs` that is handed to nothing unknown."""
        callee = self.symbol_in(api)
        if callee is None or not self.is_left_to_kwargs(api):
            return False
        uses = [body.keyword_use for body in bodies_of(callee, api) if body.keyword_use]
        return bool(uses) and not uses[-1].forwards

    def look_alikes(self, api: Api) -> list[str]:
        """What a missing name or keyword may have been meant to be."""
        if self.kind == "name":
            return Suggester(api).alike(api.resolve(self.path))
        callee = self.symbol_in(api) if self.kind == "keyword" else None
        bodies = bodies_of(callee, api) if callee else ()
        return closest(self.word, [p.name for body in bodies for p in body.parameters or ()])

    def _at(self, path: str, api: Api) -> Presence:
        there = Sought(path, self.parameter if self.kind == "keyword" else None).presence(api)
        if self.kind in ("name", "keyword") or there != "present":
            return there
        symbol = api.resolve(path).symbol
        if symbol and self.kind == "abstract":
            return "absent" if self.parameter in symbol.abstract else "present"
        if symbol and self.kind == "read-only":
            return "absent" if symbol.read_only else "present"
        if symbol is None or symbol.parameters is None:
            return "unknown"
        return (
            "present" if self._fits(symbol.parameters) else "unknown" if symbol.loose else "absent"
        )

    def _fits(self, parameters: Sequence[Parameter]) -> bool:
        named = next((p for p in parameters if p.name == self.parameter), None)
        if self.kind == "override":
            return named is None if self.parameter else slots(parameters) <= self.positional
        if self.kind == "argument":  # which may only have had another name
            return not named.required if named else _required(parameters) <= self.positional
        takes_any = any(p.kind == "var_positional" for p in parameters)
        return takes_any or slots(parameters) >= self.positional


def slots(parameters: Sequence[Parameter]) -> int:
    """How many named parameters can be passed by position."""
    return sum(parameter.positional for parameter in parameters)


def about_member(cls: Symbol, name: str) -> Suspicion:
    """That the class lacks a member."""
    first, *others = (f"{path}.{name}" for path in _paths(cls))
    return Suspicion("name", first, others=tuple(others))


def about_class(symptom: Symptom, cls: Symbol, api: Api) -> Iterator[Suspicion]:
    """For a symptom of this class, or of a subclass that lies outside the release."""
    if symptom.kind == "member":
        yield about_member(cls, symptom.name)
    elif symptom.kind == "read-only" and api.attribute(cls, symptom.name).symbol:
        yield replace(about_member(cls, symptom.name), kind="read-only")
    elif symptom.kind == "abstract" and symptom.name in cls.abstract:
        first, *others = _paths(cls)
        yield Suspicion("abstract", first, symptom.name, others=tuple(others))


def about_call(symptom: Symptom, called: Sequence[str], api: Api) -> Iterator[Suspicion]:
    """For each callee of that name whose parameters are as the message says.

    `called` are the dotted names in the failing statements. Before Python 3.10, they alone tell
    whose `__init__` is meant.
    """
    for paths, callee in _callees(symptom, called, api):
        first, *others = paths
        parameters, name = callee.parameters or (), symptom.name
        if symptom.kind == "keyword":
            yield Suspicion("keyword", first, name, others=tuple(others))
        elif symptom.kind == "argument" and any(p.name == name for p in parameters):
            passed = _required(parameters[: [p.name for p in parameters].index(name)])
            yield Suspicion("argument", first, name, passed, tuple(others))
        elif symptom.kind == "positional" and symptom.taken - slots(parameters) == _own(callee):
            yield Suspicion("positional", first, None, symptom.given - _own(callee), tuple(others))


def about_override(symptom: Symptom, api: Api) -> Iterator[Suspicion]:
    """For each of the release's methods that takes what a method of that name refused."""
    keyword = symptom.name if symptom.kind == "keyword" else None
    methods = (m for m in named(symptom.function, api) if m.kind in ("method", "classmethod"))
    for method in sorted(methods, key=lambda m: len(api.symbols[m.parent].ancestors)):
        first, *others = (f"{p}.{method.name}" for p in _paths(api.symbols[method.parent]))
        suspicion = Suspicion("override", first, keyword, symptom.taken - 1, tuple(others))
        if symptom.kind != "argument" and suspicion.presence(api) == "absent":
            yield suspicion


def about_refusal(message: str, paths: Iterable[str], api: Api) -> Iterator[Suspicion]:
    """For a package's own message: the failing statement's names that it mentions.

    Only those count that the release lacks, and that the statement or the message places.
    """
    words = set(re.findall(r"\w+", message))
    owners = [cls for word in sorted(words) for cls in classes(word, api)]
    for path in paths:
        parts = path.split(".")
        for at, name in ((at, name) for at, name in enumerate(parts) if at and name in words):
            found = [Suspicion("name", ".".join(parts[: at + 1]))] if api.root_of(path) else []
            refusing = [api.symbols[s.parent] for s in named(name, api) if s.refusal]
            found += [about_member(owner, name) for owner in (*refusing, *owners)]
            found += [
                Suspicion("name", f"{root}.{name}")
                for root in api.package.roots
                if api.resolve(f"{root}.{name}").refusal or root in message.lower()
                if at == 1 and not api.root_of(path)
            ]
            yield from (suspicion for suspicion in found if suspicion.presence(api) == "absent")


def about_keywords(keywords: Iterable[str], called: Iterable[str], api: Api) -> Iterator[Suspicion]:
    """For a package's own message about keywords that the failing statement passes."""
    for path in filter(api.root_of, called):
        if (callee := api.resolve(path).symbol) and callee.parameters is not None:
            yield from (Suspicion("keyword", path, keyword) for keyword in keywords)


def classes(name: str, api: Api) -> list[Symbol]:
    """The release's classes of that bare name."""
    return [symbol for symbol in named(name, api) if symbol.kind == "class"]


def named(name: str, api: Api) -> list[Symbol]:
    """The release's symbols of that bare name, the most public first."""
    symbols = (api.symbols[key] for key in api.keys_by_name.get(name, ()))
    existing = (symbol for symbol in symbols if symbol.exists)
    return sorted(existing, key=lambda symbol: (not symbol.public, symbol.key.count(".")))


def _callees(
    symptom: Symptom, called: Sequence[str], api: Api
) -> Iterator[tuple[list[str], Symbol]]:
    function, holder = symptom.function, symptom.holder
    spelled = [(p, s) for p in called if api.root_of(p) and (s := api.resolve(p).symbol)]
    if function in CONSTRUCTORS:
        names = [holder] if holder else [path.rpartition(".")[2] for path in called]
        found = [cls for name in names for cls in classes(name, api)]
        known = [cls for _, cls in spelled if cls in found or (cls.kind == "class" and not holder)]
        yield from ((_paths(cls), cls) for cls in known or found)
    elif holder:
        for cls in classes(holder, api):
            if method := api.attribute(cls, function).symbol:
                yield [f"{path}.{function}" for path in _paths(cls)], method
    elif exact := [(p, s) for p, s in spelled if function in (s.name, p.rpartition(".")[2])]:
        yield from (([path, *_paths(symbol)], symbol) for path, symbol in exact)
    else:
        kinds = (*FUNCTION_KINDS, "class")
        yield from ((_paths(s), s) for s in named(function, api) if s.kind in kinds)


def _paths(symbol: Symbol) -> list[str]:
    home = [f"{symbol.defined_in}.{symbol.name}"] if symbol.defined_in else []
    return list(dict.fromkeys([symbol.path, *symbol.aliases, *home]))


def _own(callee: Symbol) -> int:
    """Python counts `self` and `cls`, and snapshots do not."""
    return callee.kind in ("class", "method", "classmethod")


def _required(parameters: Sequence[Parameter]) -> int:
    return sum(parameter.required for parameter in parameters)
