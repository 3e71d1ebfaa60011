"""Every public name of a package, across its releases.

Most names stay as they are from one release to the next, and many paths lead to one thing. So each
definition, docstring and timeline is kept once, and is referred to by its position.
"""

from collections.abc import Callable, Iterable, Iterator
from typing import Literal, NamedTuple

from .api import Api, Doubt, Presence, Resolved, as_users_see_them
from .join.reasons import how_known
from .signatures import spell_parameters, spell_signature
from .symbols import FUNCTION_KINDS, Frozen, Symbol, is_public_member

Movement = Literal["added", "removed", "changed"]
DOUBTS: dict[Doubt, str] = {
    "unverified": "its module did not import",
    "served": "a `__getattr__` may answer for it",
    "assigned": "it was not seen, but the release may set it while it runs",
    "declared": "it was not seen, but the source may define it",
    "not-loaded": "it needs an import that a later call may make",
    "not-examined": "a module that may supply it was not examined",
}


class Definition(Frozen):
    """A module, class, function or value, as some release has it."""

    path: str
    """Where it is filed. Another path to it is an alias, or an inherited member."""
    kind: str
    signature: tuple[str, ...]
    """One part, or else the opening, each parameter and the closing."""
    overloads: tuple[tuple[str, ...], ...] = ()
    status: str
    how_known: str
    deprecated: str | None = None
    deprecated_parameters: tuple[tuple[str, str], ...] = ()
    """Each one's name, and the notice about it."""
    raises: str | None = None
    bases: tuple[str, ...] = ()
    doc: int | None = None
    constructor_doc: int | None = None


class Form(NamedTuple):
    """How a name stood in a run of releases."""

    since: int
    """The position of the first of them."""
    presence: Presence
    definition: int | None
    """None for what is absent, or is present but not described."""
    why: str | None
    """Why it is absent or unknown, where there is more to say."""


class PackageHistory(Frozen):
    """A package's public names over its releases."""

    names: dict[str, int]
    """The paths under which things are defined, each with its timeline."""
    other_names: dict[str, int]
    """Aliases and inherited members, likewise."""
    timelines: tuple[tuple[Form, ...], ...]
    definitions: tuple[Definition, ...]
    docs: tuple[str, ...]
    public: tuple[int, ...]
    """For each release, how many public names it has."""

    def movement(self, old: Form, new: Form) -> Movement | None:
        """What became of a name, unless it could not be checked on one side."""
        if (old.presence, new.presence) == ("absent", "present"):
            return "added"
        if (old.presence, new.presence) == ("present", "absent"):
            return "removed"
        if "unknown" in (old.presence, new.presence) or None in (old.definition, new.definition):
            return None
        was, now = (self.definitions[form.definition or 0] for form in (old, new))
        return "changed" if (was.kind, was.signature) != (now.kind, now.signature) else None


def history_of(releases: Callable[[], Iterable[Api]]) -> PackageHistory:
    """The history of some releases, oldest first.

    `releases` is gone through twice, so that only one need be in memory.
    """
    own: set[str] = set()
    others: set[str] = set()
    public = []
    for api in releases():
        public.append(len(api.public))
        own.update(symbol.path for symbol in as_users_see_them(api).values() if symbol.public)
        others.update(_other_paths(api))
    forms: dict[str, list[Form]] = {path: [] for path in sorted(own | others)}
    definitions = _Definitions()
    for at, api in enumerate(releases()):
        definitions.turn_to(api)
        for path, known in forms.items():
            found = api.resolve(path)
            state = found.presence, definitions.number(found.symbol, path), _why(found)
            if not known or known[-1][1:] != state:
                known.append(Form(at, *state))
    timelines: dict[tuple[Form, ...], int] = {}
    numbers = {path: timelines.setdefault(tuple(forms[path]), len(timelines)) for path in forms}
    return PackageHistory(
        names={path: number for path, number in numbers.items() if path in own},
        other_names={path: number for path, number in numbers.items() if path not in own},
        timelines=tuple(timelines),
        definitions=tuple(definitions.all),
        docs=tuple(definitions.docs),
        public=tuple(public),
    )


def _other_paths(api: Api) -> Iterator[str]:
    foreign = api.package.foreign_bases
    for symbol in api.public:
        yield from symbol.aliases
        if symbol.kind == "class":
            inherited = (name for key in symbol.ancestors for name in foreign.get(key, ()))
            for name in filter(is_public_member, (*api.members(symbol), *inherited)):
                yield f"{symbol.path}.{name}"


def _why(found: Resolved) -> str | None:
    return DOUBTS[found.doubt] if found.doubt else found.refusal


class _Definitions:
    """Numbers the distinct definitions and docstrings of one release after another."""

    def __init__(self) -> None:
        self.all: dict[Definition, int] = {}
        self.docs: dict[str, int] = {}

    def turn_to(self, api: Api) -> None:
        self._api = api
        self._numbers: dict[tuple[str, str | None], int] = {}

    def number(self, symbol: Symbol | None, path: str) -> int | None:
        if symbol is None:
            return None
        key = symbol.key, self._api.deprecation(symbol, path)
        if key not in self._numbers:
            self._numbers[key] = self.all.setdefault(self._define(symbol, key[1]), len(self.all))
        return self._numbers[key]

    def _define(self, symbol: Symbol, deprecated: str | None) -> Definition:
        constructor = self._api.symbols.get(symbol.constructor or "")
        overloads = (symbol.model_copy(update=dict(overload)) for overload in symbol.overloads)
        return Definition(
            path=symbol.path,
            kind=symbol.kind,
            signature=_signature(symbol),
            overloads=tuple(map(_signature, overloads)),
            status=symbol.status,
            how_known=how_known(symbol),
            deprecated=deprecated,
            deprecated_parameters=tuple(
                (p.name, p.deprecated) for p in symbol.parameters or () if p.deprecated
            ),
            raises=symbol.raises,
            bases=tuple(base for base in symbol.bases if base != "builtins.object"),
            doc=self._doc(symbol),
            constructor_doc=self._doc(constructor) if constructor else None,
        )

    def _doc(self, symbol: Symbol) -> int | None:
        return self.docs.setdefault(symbol.doc, len(self.docs)) if symbol.doc else None


def _signature(symbol: Symbol) -> tuple[str, ...]:
    if symbol.kind == "module":
        return (f"import {symbol.path}",)
    whole = spell_signature(symbol, annotated=True)
    if symbol.parameters is None or symbol.kind not in (*FUNCTION_KINDS, "class"):
        return (whole,)
    parameters = spell_parameters(symbol.parameters, annotated=True)
    opening = whole[: whole.find("(") + 1]
    return opening, *parameters, whole[len(opening) + len(", ".join(parameters)) :]
