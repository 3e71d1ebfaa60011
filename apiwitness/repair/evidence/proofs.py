"""What releases show of a name's successor: identity, forwarding, moves, and whether it fits."""

import re
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from reconcile.api import Api
from reconcile.symbols import FUNCTION_KINDS, VALUE_KINDS, Delegation, Notice, Parameter, Symbol

from .places import is_private, locate, siblings_of

DOTTED = re.compile(r"[A-Za-z_]\w*(?:\.[A-Za-z_]\w*)*")
LITERALS = ("None", "True", "False")
CONSTRUCTORS = ("__init__", "__new__")
# A deprecated subclass may have these and still be nothing but its base.
PLUMBING = (*CONSTRUCTORS, "__init_subclass__", "__instancecheck__", "__subclasscheck__")
MOST_OF_A_MODULE = 0.75
MOST_OF_ONE_NAME = 2


class Proof(NamedTuple):
    """A path that a release shows to do what the old name did."""

    path: str
    how: str
    """A sentence of the evidence, with `{}` for the path."""
    call: Delegation | None = None
    """How the old name hands its arguments on, if it is a function of its own."""
    is_move: bool = False
    needs_word: bool = False
    """It may be chance, so it counts only if the package names the same successor."""
    is_same_object: bool = False


def proofs_for(path: str, last: Api) -> Iterator[Proof]:
    """What the last release that has a name shows of it, the strongest first."""
    if (found := locate(path, last)) is None:
        return
    version, symbol = last.package.version, found.symbol
    how = f"In {version} the old name is the same object as {{}}."
    same = partial(Proof, how=how, is_same_object=True)
    if symbol is None:
        yield same(found.path, how=f"In {version} the old name only stands for {{}}.")
        return
    scope = path.rpartition(".")[0]
    owner = last.resolve(scope).symbol
    is_member = owner is not None and owner.kind == "class"
    if not is_member:
        yield from map(same, (symbol.path, *symbol.aliases))
    if symbol.kind == "module":
        yield from _reexports(symbol, last)
        return
    siblings = [
        other
        for other in siblings_of(owner, last)
        if other.key != symbol.key and not other.name.startswith("__")
    ]

    def beside(sibling: Symbol) -> str:
        return f"{scope}.{sibling.name}" if is_member else sibling.path

    yield from map(same, _identical(symbol, scope, last))
    yield from (same(beside(other)) for other in siblings if _are_one(symbol, other))
    if call := symbol.delegation:
        target, verb = _target(call, scope), "reads" if call.arguments is None else "calls"
        yield Proof(
            target, f"In {version} the old name only {verb} {{}}.", call, needs_word=call.decorated
        )
    for other in siblings:
        is_twin = other.name in symbol.twins or _shares_a_body(other, symbol, scope, last)
        if is_twin and other.kind == symbol.kind:
            yield Proof(
                beside(other),
                f"In {version} the old name and {{}} run the same code.",
                needs_word=True,
            )
    base = only_base(symbol, last)
    warns = any(notice.source == "warning" for notice in _constructor_notices(symbol, last))
    # Catching the base of an exception would catch more.
    if base and base in last.symbols and warns and "builtins.BaseException" not in symbol.ancestors:
        yield Proof(
            last.symbols[base].path, f"In {version} the old class adds only a warning to {{}}."
        )


def _constructor_notices(cls: Symbol, api: Api) -> Iterator[Notice]:
    for name in set(CONSTRUCTORS).intersection(cls.members):
        yield from (n for n in api.symbols[f"{cls.key}.{name}"].notices if not n.conditional)


def _target(call: Delegation, scope: str) -> str:
    receiver, _, name = call.target.partition(".")
    return f"{scope}.{name}" if receiver in ("self", "super") else call.target


def _identical(symbol: Symbol, scope: str, api: Api) -> Iterator[str]:
    if symbol.same_as:
        yield symbol.same_as
    written = symbol.default or ""
    is_name = DOTTED.fullmatch(written) and written not in LITERALS
    if is_name and symbol.kind in ("attribute", "enum-member", "staticmethod"):
        paths = (f"{home}.{written}" for home in (symbol.parent, symbol.defined_in))
        found = next(filter(None, (locate(path, api) for path in paths)), None)
        is_inside = found and found.path.startswith(f"{symbol.parent}.")
        if found:
            yield f"{scope}.{written}" if is_inside else found.path


def _are_one(symbol: Symbol, other: Symbol) -> bool:
    """Two names that one statement binds, or that hold one value."""
    if symbol.key == other.same_as or (symbol.same_as and symbol.same_as == other.same_as):
        return True
    is_there = symbol.line and (symbol.file, symbol.line) == (other.file, other.line)
    is_value = symbol.kind in ("attribute", "field", "instance-attribute")
    if not is_there or symbol.kind != other.kind or symbol.default != other.default:
        return False
    # `a = b = 0` may set two things that only start out equal.
    return not is_value or (
        symbol.kind == "attribute" and symbol.value is None and bool(symbol.default)
    )


def _shares_a_body(other: Symbol, symbol: Symbol, scope: str, api: Api) -> bool:
    """Whether `other` takes the same arguments, and hands them to the old name or where it does."""
    if other.delegation is None:
        return False
    target = locate(_target(other.delegation, scope), api)
    is_to_old = target is not None and target.symbol is not None and target.symbol.key == symbol.key
    if not (is_to_old or other.delegation == symbol.delegation):
        return False
    shapes = [
        [(p.name, p.kind, p.default) for p in one.parameters or ()] for one in (symbol, other)
    ]
    passed = [(a.lstrip("*").partition("=")) for a in other.delegation.arguments or ()]
    is_straight = [name for name, _, _ in passed] == [name for name, _, _ in shapes[1]]
    return shapes[0] == shapes[1] and is_straight and all(v in ("", n) for n, _, v in passed)


def only_base(cls: Symbol, api: Api) -> str | None:
    """The one base of a class that adds nothing to it, and hands its arguments on."""
    if cls.kind != "class" or len(cls.bases) != 1 or not set(cls.members) <= set(PLUMBING):
        return None
    constructors = (api.symbols[f"{cls.key}.{n}"] for n in cls.members if n in CONSTRUCTORS)
    hands_on = (c.delegation and c.delegation.target.startswith("super.") for c in constructors)
    return cls.bases[0] if all(hands_on) else None


def offered_names(module: Symbol, api: Api) -> dict[str, Symbol | None]:
    """The names that a module has for its users; without a symbol, another distribution's."""
    found = {name: api.attribute(module, name).symbol for name in (*module.members, *module.names)}
    own: dict[str, Symbol | None] = {
        name: symbol
        for name, symbol in found.items()
        if symbol and name[0] != "_" and symbol.kind != "module"
        if f"{module.path}.{name}" not in symbol.incidental
    }
    borrowed = (name for name, origin in module.imported.items() if origin.endswith(f".{name}"))
    return own or dict.fromkeys(name for name in borrowed if name[0] != "_")


def _reexports(module: Symbol, api: Api) -> Iterator[Proof]:
    """The modules that have each of its names, as the same objects."""
    homes: set[str] | None = None
    for name, symbol in offered_names(module, api).items():
        if symbol is None:
            paths = [module.imported[name]]
        else:
            paths = [symbol.path, *symbol.aliases, symbol.same_as or ""]
        holders = {path.rpartition(".")[0] for path in paths if path.endswith(f".{name}")}
        homes = holders if homes is None else homes & holders
    how = f"In {api.package.version} the old module only hands on the names of {{}}."
    ranked = sorted((homes or set()) - {module.path}, key=lambda home: (home.count("."), home))
    yield from (Proof(home, how, is_same_object=True) for home in ranked)


def move_of(path: str, last: Api, first_bad: Api) -> Proof | None:
    """The one path at which a like definition of that name is new in the release that lacks it."""
    old, (scope, _, name) = last.resolve(path).symbol, path.rpartition(".")
    owner = last.resolve(scope).symbol
    if old is None or (owner and owner.kind != "module"):
        return None
    scores = {}
    for new in first_bad.at_top(name):
        if new.exists and not is_private(new.path) and _is_new(new, old, last):
            scores[new.path] = _likeness(old, last, new, first_bad)
    ranked = sorted(scores, key=scores.__getitem__, reverse=True)
    if not ranked or scores[ranked[0]] < 0.5:
        return None
    if ranked[1:] and scores[ranked[1]] > scores[ranked[0]] - 0.1:
        return None
    is_plain = scores[ranked[0]] <= 1 and len(_parts(old, last)) <= MOST_OF_ONE_NAME
    if is_plain and len(first_bad.keys_by_name[name]) > MOST_OF_ONE_NAME:
        return None  # every module may have its `main` or its `logger`
    how = f"The definition moved, and is new at {{}} in {first_bad.package.version}."
    return Proof(ranked[0], how, is_move=True)


def _is_new(new: Symbol, old: Symbol, last: Api) -> bool:
    """False if it was there already, or is more like another old definition of that name."""
    before = map(last.resolve, (new.path, *new.aliases))
    if any(one.presence == "present" or one.symbol or one.doubt == "unverified" for one in before):
        return False
    others = (last.symbols[key] for key in last.keys_by_name.get(old.name, ()) if key != old.key)
    return not any(other.doc and other.doc == new.doc != old.doc for other in others)


def _likeness(old: Symbol, last: Api, new: Symbol, first_bad: Api) -> float:
    """From 0 to 2: by the summary, and by what each has or takes."""
    if old.kind != new.kind:
        return 0
    by_words = float(has_same_summary(old, new))
    if old.kind in VALUE_KINDS:
        return by_words + (bool(old.default) and old.default == new.default)
    had, has = _parts(old, last), _parts(new, first_bad)
    if old.kind == "module":
        kept = len(had & has) / len(had) if had else 0
        return kept if kept >= MOST_OF_A_MODULE else 0
    return by_words + (len(had & has) / min(len(had), len(has)) if had and has else had == has)


def has_same_summary(old: Symbol, new: Symbol) -> bool:
    """Whether both have a docstring, and those open with the same line."""
    first, second = ((one.doc or "").partition("\n")[0].rstrip(". ").lower() for one in (old, new))
    return bool(first) and first == second


def _parts(symbol: Symbol, api: Api) -> set[str]:
    if symbol.kind == "module":
        return set(offered_names(symbol, api))
    parameters = {parameter.name for parameter in symbol.parameters or () if not parameter.variadic}
    if symbol.kind != "class":
        return parameters
    bases = {base.rpartition(".")[2] for base in symbol.bases if base != "builtins.object"}
    return parameters | bases | {name for name in api.members(symbol) if name[0] != "_"}


def can_stand_for(old: Symbol, last: Api, new: Symbol, target: Api) -> bool:
    """Whether it is the same sort of thing, and takes the least that the old one needed."""
    if "module" in (old.kind, new.kind):
        names = offered_names(old, last) if old.kind == new.kind else {}
        kept = sum(target.attribute(new, name).presence == "present" for name in names)
        return bool(names) and kept >= MOST_OF_A_MODULE * len(names)
    if _is_called(old) != _is_called(new):
        return old.callable or new.callable
    if old.parameters is None or new.parameters is None or new.loose:
        return True
    needs, wants = (sum(p.required for p in one.parameters or ()) for one in (old, new))
    is_open, takes_any = (any(p.variadic for p in one.parameters or ()) for one in (old, new))
    return (wants <= needs or is_open) and (needs <= len(new.parameters) or takes_any)


def _is_called(symbol: Symbol) -> bool:
    return symbol.kind in FUNCTION_KINDS or symbol.kind == "class"


def has_same_signature(old: Symbol, new: Symbol) -> bool:
    """Whether each argument of the old one goes to a parameter of that name, with that default."""
    if old.parameters is None or new.parameters is None:
        return old.parameters == new.parameters and old.kind == new.kind
    theirs = {parameter.name: parameter for parameter in new.parameters}
    slots = ([p.name for p in symbol.parameters or () if p.positional] for symbol in (old, new))
    return (
        old.call in (new.call, "plain", "unknown")
        and all(was == now for was, now in zip(*slots, strict=False))
        and all(
            not has_another_default(p, theirs[p.name]) if p.name in theirs else not p.required
            for p in old.parameters
        )
    )


def has_another_default(old: Parameter, new: Parameter) -> bool:
    """By value where both are constants, and otherwise by the last part of what is written."""
    if old.value and new.value:
        return old.value != new.value
    written = [(p.value or p.default or "").rpartition(".")[2] for p in (old, new)]
    return all(written) and written[0] != written[1]


def is_in_a_copy(old: str, last: Api, new: str, target: Api) -> bool:
    """Whether the successor is part of a copy of the old API, which is kept beside the new one.

    Its classes are not those that the rest of the user's code gets.
    """
    root = last.root_of(old) or ""
    home = target.resolve(new.rpartition(".")[0]).symbol
    prefix, _, rest = new.removeprefix(f"{root}.").partition(".")
    copy = target.module(f"{root}.{prefix}").symbol if home and rest else None
    if copy is None or old.startswith(f"{copy.path}."):
        return False
    twins = 0
    for name, symbol in offered_names(copy, target).items():
        outer = target.resolve(f"{root}.{name}").symbol
        if symbol and outer and symbol.kind == outer.kind == "class" and symbol.key != outer.key:
            before = (last.resolve(f"{module}.{name}").symbol for module in (root, copy.path))
            twins += len({found.key for found in before if found}) == 1
    return twins > 1
