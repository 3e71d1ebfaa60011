"""What the failing code needs of a package, worked out from a symptom and one release's API."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from reconcile.api import Api, Presence
from reconcile.keywords import bodies_of, treatment_of
from reconcile.suggestions import Suggester, closest
from reconcile.symbols import FUNCTION_KINDS, Parameter, Symbol

from ...execution.tracebacks import Frame
from ...repair.past import Sought
from ...support.words import code
from .models import BreakKind
from .symptoms import Symptom

CONSTRUCTORS = ("__init__", "__new__")


@dataclass(frozen=True)
class ApiRequirement:
    """One thing that the failing code needs of a package."""

    kind: BreakKind
    path: str
    parameter: str | None = None
    """The keyword, the required argument or the abstract method."""
    positional: int = 0
    """How many positional arguments the call passes, or the override takes."""
    others: tuple[str, ...] = ()
    """Other paths of the same thing, of which an earlier release may have only one."""

    def is_met(self, api: Api) -> bool | None:
        """Whether the release gives the code what it needs, or None if that cannot be seen."""
        answers = [self._at(path, api) for path in (self.path, *self.others)]
        return True if "present" in answers else None if answers[0] == "unknown" else False

    def gives_the_error(self, api: Api) -> bool | None:
        """Whether the release lacks just this. Without the owner, the message would be another."""
        owner = self.path if self.parameter else self.path.rpartition(".")[0]
        if owner and api.resolve(owner).presence != "present":
            return False
        is_met = self.is_met(api)
        return None if is_met is None else not is_met

    @property
    def words(self) -> str:
        """What a release has if it meets the requirement."""
        path = code(self.path)
        if self.kind == "keyword":
            return f"the keyword {code(self.word)} of {path}"
        return path if self.kind == "name" else f"a {path} that fits this code"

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
        return is_open and self.is_met(api) is False

    def is_swallowed(self, api: Api) -> bool:
        """Whether the keyword ends in a `**kwargs` that is not handed on, and so does no harm."""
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


def about_member(cls: Symbol, name: str) -> ApiRequirement:
    """The class must have a member."""
    first, *others = (f"{path}.{name}" for path in _paths(cls))
    return ApiRequirement("name", first, others=tuple(others))


def about_class(symptom: Symptom, cls: Symbol, api: Api) -> Iterator[ApiRequirement]:
    """The requirement behind an error about this class, or about a subclass outside the release."""
    if symptom.kind == "member":
        yield about_member(cls, symptom.name)
    elif symptom.kind == "read-only" and api.attribute(cls, symptom.name).symbol:
        yield replace(about_member(cls, symptom.name), kind="read-only")
    elif symptom.kind == "abstract" and symptom.name in cls.abstract:
        first, *others = _paths(cls)
        yield ApiRequirement("abstract", first, symptom.name, others=tuple(others))


def about_call(
    symptom: Symptom,
    called: Sequence[str],
    frames: Sequence[Frame],
    words: Collection[str],
    api: Api,
) -> Iterator[ApiRequirement]:
    """A requirement for each callee that fits the message, then for each that led to it.

    `called` are the dotted names in the failing statements. Before Python 3.10, they alone tell
    whose `__init__` is meant. `words` are those of the failing file.
    """
    callees = list(_callees(symptom, called, api))
    direct = [*callees[:1], *_heirs(symptom, called, words, api), *callees[1:]]
    for at, (paths, callee) in enumerate(direct):
        first, *others = paths
        parameters, name = callee.parameters or (), symptom.name
        if symptom.kind == "keyword":
            yield ApiRequirement("keyword", first, name, others=tuple(others))
            yield from () if at else _through_kwargs(name, frames, api)
        elif symptom.kind == "argument" and any(p.name == name for p in parameters):
            passed = _required(parameters[: [p.name for p in parameters].index(name)])
            yield ApiRequirement("argument", first, name, passed, tuple(others))
        elif symptom.kind == "positional" and symptom.taken - slots(parameters) == _implicit(
            callee
        ):
            given = symptom.given - _implicit(callee)
            yield ApiRequirement("positional", first, None, given, tuple(others))
    if symptom.kind == "keyword" and not direct:  # the callee is another package's, or is hidden
        yield from _through_kwargs(symptom.name, frames, api)


def _heirs(
    symptom: Symptom, called: Sequence[str], words: Collection[str], api: Api
) -> Iterator[tuple[list[str], Symbol]]:
    """The subclasses that the code names, of the class whose method refused the call.

    The message says `Base.send()` for a call on any of them, and one may have its own `send` in
    another release.
    """
    bases = {cls.key for cls in classes(symptom.holder, api)}
    is_constructor = symptom.function in CONSTRUCTORS
    names = {path.rpartition(".")[2] for path in called} if is_constructor else words
    for cls in (cls for name in sorted(names) for cls in classes(name, api)):
        if bases.isdisjoint(cls.ancestors):
            continue
        if is_constructor:
            yield _paths(cls), cls
        elif (method := api.attribute(cls, symptom.function).symbol) and method.parent in bases:
            yield [f"{path}.{symptom.function}" for path in _paths(cls)], method


def _through_kwargs(keyword: str, frames: Sequence[Frame], api: Api) -> Iterator[ApiRequirement]:
    """The functions that handed the keyword on in `**kwargs`, the outermost first.

    The message names only the last callee, but another release may take the keyword earlier.
    """
    for frame in frames:
        functions = (s for s in named(frame.function, api) if s.kind in FUNCTION_KINDS)
        here = [s for s in functions if frame.installed and frame.file.endswith(f"/{s.file}")]
        before = [s for s in here if (s.line or 0) <= (frame.line or 0)]
        function = max(before, key=lambda s: s.line or 0, default=None)
        if function and any(p.kind == "var_keyword" for p in function.parameters or ()):
            callee = api.symbols[function.parent] if function.name in CONSTRUCTORS else function
            first, *others = _paths(callee)
            requirement = ApiRequirement("keyword", first, keyword, others=tuple(others))
            if requirement.is_met(api) is False:
                yield requirement


def overridden(symptom: Symptom, api: Api) -> Iterator[ApiRequirement]:
    """A requirement for each of the release's methods that the callee may override, bases first."""
    keyword = symptom.name if symptom.kind == "keyword" else None
    methods = (m for m in named(symptom.function, api) if m.kind in ("method", "classmethod"))
    for method in sorted(methods, key=lambda m: len(api.symbols[m.parent].ancestors)):
        first, *others = (f"{p}.{method.name}" for p in _paths(api.symbols[method.parent]))
        yield ApiRequirement("override", first, keyword, symptom.taken - 1, tuple(others))


def about_override(symptom: Symptom, api: Api) -> Iterator[ApiRequirement]:
    """Those of the `overridden` methods that take what the override refused."""
    if symptom.kind != "argument":
        yield from (one for one in overridden(symptom, api) if one.is_met(api) is False)


def about_refusal(message: str, paths: Iterable[str], api: Api) -> Iterator[ApiRequirement]:
    """The names in the failing statement that a package's own message mentions and that are gone.

    A name counts only if the statement or the message says which module or class it is in.
    """
    words = set(re.findall(r"\w+", message))
    owners = [cls for word in sorted(words) for cls in classes(word, api)]
    for path in paths:
        parts = path.split(".")
        for at, name in ((at, name) for at, name in enumerate(parts) if at and name in words):
            found = [ApiRequirement("name", ".".join(parts[: at + 1]))] if api.root_of(path) else []
            refusing = [api.symbols[s.parent] for s in named(name, api) if s.refusal]
            found += [about_member(owner, name) for owner in (*refusing, *owners)]
            found += [
                ApiRequirement("name", f"{root}.{name}")
                for root in api.package.roots
                if api.resolve(f"{root}.{name}").refusal or root in message.lower()
                if at == 1 and not api.root_of(path)
            ]
            yield from (requirement for requirement in found if requirement.is_met(api) is False)


def about_keywords(
    keywords: Iterable[str], called: Iterable[str], api: Api
) -> Iterator[ApiRequirement]:
    """A requirement for each keyword that the failing statement passes to one of its callees."""
    for path in filter(api.root_of, called):
        if (callee := api.resolve(path).symbol) and callee.parameters is not None:
            yield from (ApiRequirement("keyword", path, keyword) for keyword in keywords)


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


def _implicit(callee: Symbol) -> int:
    """1 if the callee has a `self` or `cls`, which Python counts and snapshots do not."""
    return callee.kind in ("class", "method", "classmethod")


def _required(parameters: Sequence[Parameter]) -> int:
    return sum(parameter.required for parameter in parameters)
