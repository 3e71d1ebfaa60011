"""Changes to a class's ancestry, its fields and what it dumps."""

import re
from collections.abc import Iterator

from ...api import Api
from ...hierarchy import BARE_BASES
from ...symbols import Symbol
from ..models import Hit, rule
from ..subjects import ClassPair, Pair

DOTTED = re.compile(r"'[^']*'|[\w/]+(?:\.[\w/]+)+")
INSTANCE_HOOKS = {"__instancecheck__", "__subclasscheck__", "__subclasshook__"}
WIDER = {"bool": ("int", "float"), "int": ("float",)}


@rule(ClassPair, "breaking", "adds abstract methods to {names}")
def abstract_method_added(pair: ClassPair) -> Iterator[Hit]:
    """A class has more abstract methods, so an existing subclass cannot be instantiated."""
    if added := sorted(set(pair.new.abstract) - set(pair.old.abstract)):
        names = ", ".join(f"`{name}`" for name in added)
        yield Hit(f"subclasses must now implement {names}", new=", ".join(added))


@rule(ClassPair, "breaking", "takes a base class from {names}")
def base_class_removed(pair: ClassPair) -> Iterator[Hit]:
    """A class no longer inherits from a public one, so `isinstance` and `except` miss it."""
    old, new = pair.upgrade.old, pair.upgrade.new
    kept = {_stable_name(key) for key in pair.new.ancestors}
    named = {base for cls in old.lineage(pair.old) for base in cls.bases}
    covered: set[str] = set()
    for key in pair.old.ancestors:
        base = old.symbols.get(key)
        if base is not None:
            now = new.resolve(base.path).symbol if base.public else None
            is_lost = (
                now is not None
                and now.kind == "class"
                and now.key not in (pair.new.key, *pair.new.ancestors)
            )
        else:
            # A dependency's own ancestry is not this release's doing.
            is_visible = (
                key in named
                and key not in BARE_BASES
                and not key.rpartition(".")[2].startswith("_")
            )
            is_lost = is_visible and _stable_name(key) not in kept
        if is_lost and key not in covered:
            covered.update(base.ancestors if base else ())
            name = base.path if base else _stable_name(key).removeprefix("builtins.")
            yield Hit(
                f"no longer inherits from `{name}`", old=name, doubt=_may_still_match(name, new)
            )


def _may_still_match(base: str, api: Api) -> bool:
    """Whether `isinstance` with that base looks at something other than ancestry."""
    now = api.resolve(base).symbol
    if now is None:
        return base.startswith(("collections.", "typing.", "numbers.", "os."))
    metaclass = api.symbols.get(now.metaclass or "")
    hooks = {*now.members, *(api.members(metaclass) if metaclass else ())}
    return "typing.Protocol" in now.bases or bool(hooks & INSTANCE_HOOKS)


def _stable_name(key: str) -> str:
    return f"{key.partition('.')[0]}.{key.rpartition('.')[2]}"


@rule(ClassPair, "breaking", "drops {names} from the dump")
def dump_key_removed(pair: ClassPair) -> Iterator[Hit]:
    """A model still has the attribute, but `model_dump()` or `asdict()` no longer has its key."""
    if pair.old.dump_keys is not None and pair.new.dump_keys is not None:
        for key in sorted(set(pair.old.dump_keys) - set(pair.new.dump_keys) - pair.lost_members):
            if not key.startswith("_"):
                yield Hit("no longer a key of the model's dump", path=f"{pair.path}.{key}")


def _types(pair: Pair) -> tuple[set[str], set[str]] | None:
    """Both sides' alternatives, the old ones under their new paths, where they are known."""
    if pair.old.types == pair.new.types or not pair.old.types or not pair.new.types:
        return None
    if any("?" in text for text in (*pair.old.types, *pair.new.types)):
        return None

    def refiled(match: re.Match[str]) -> str:
        old = pair.upgrade.old.symbols.get(match.group())
        paths = (old.path, *old.aliases, f"{old.defined_in}.{old.name}") if old else ()
        now = (pair.upgrade.new.resolve(path).symbol for path in paths)
        same_name = (
            key
            for text in pair.new.types
            for key in DOTTED.findall(text)
            if old and key.endswith(f".{old.name}")
        )
        return next((symbol.key for symbol in now if symbol), None) or next(
            same_name, match.group()
        )

    return {DOTTED.sub(refiled, text) for text in pair.old.types}, set(pair.new.types)


def _enums(types: set[str], *apis: Api) -> list[Symbol]:
    symbols = (
        next((api.symbols[key] for api in apis if key in api.symbols), None)
        for key in sorted(types)
    )
    return [symbol for symbol in symbols if symbol is not None and symbol.model == "enum"]


def _swapped_enums(pair: Pair) -> tuple[Symbol, Symbol] | None:
    if (types := _types(pair)) is None:
        return None
    old, new = types
    lost = _enums(old - new, pair.upgrade.new, pair.upgrade.old)
    gained = _enums(new - old, pair.upgrade.new)
    return (lost[0], gained[0]) if lost and gained else None


@rule(Pair, "breaking", "swaps the enum of {names}")
def field_enum_swapped(pair: Pair) -> Iterator[Hit]:
    """A field holds members of another enum, so comparing it with the old one's fails."""
    if swapped := _swapped_enums(pair):
        old, new = swapped
        yield Hit(f"holds `{new.name}` instead of `{old.name}`", old=old.path, new=new.path)


@rule(Pair, "risky", "changes the type of {names}")
def field_type_changed(pair: Pair) -> Iterator[Hit]:
    """A field no longer takes something that it did. A type that only widens is no change."""
    if (types := _types(pair)) is None:
        return
    old, new = types
    if (
        "Any" not in new
        and not all(_fits(text, new, pair.upgrade.new) for text in old)
        and not _swapped_enums(pair)
    ):
        before, after = (_spell(side) for side in (pair.old, pair.new))
        yield Hit(f"its type went from `{before}` to `{after}`", old=before, new=after)


def _spell(field: Symbol) -> str:
    short = (
        DOTTED.sub(
            lambda m: m.group() if m.group()[0] == "'" else m.group().rpartition(".")[2], text
        )
        for text in field.types
    )
    return " | ".join(short).replace("] | Literal[", ", ")


def _fits(text: str, accepted: set[str], api: Api) -> bool:
    head, bracket, inside = text.partition("[")
    if text in accepted or head in accepted or accepted.intersection(WIDER.get(text, ())):
        return True
    if head == "Literal":
        return ("str" if inside.startswith(("'", '"')) else "int") in accepted
    if text in api.symbols:
        return bool(accepted.intersection(api.symbols[text].ancestors))
    # Inside a container, it is enough that every part is still mentioned.
    parts = set(re.split(r"[\[\]|, ]+", inside))
    alike = (other for other in accepted if bracket and other.startswith(f"{head}["))
    return any(parts <= set(re.split(r"[\[\]|, ]+", other)) or "Any" in other for other in alike)


@rule(Pair, "risky", "changes the value of {names}{values}")
def enum_value_changed(pair: Pair) -> Iterator[Hit]:
    """An enum member has another value, so looking it up by the old one fails."""
    old, new = pair.old, pair.new
    is_numbered = "auto()" in (old.default or "") and (old.value or "").isdecimal()
    if (
        old.kind == new.kind == "enum-member"
        and old.value
        and new.value
        and old.value != new.value
        and not is_numbered
    ):
        yield Hit(
            f"its value went from `{old.value}` to `{new.value}`", old=old.value, new=new.value
        )


@rule(ClassPair, "risky", "changes what {names} holds")
def attribute_source_changed(pair: ClassPair) -> Iterator[Hit]:
    """An attribute held a constructor argument, and now holds a constant."""
    old_parameters = {parameter.name for parameter in pair.old.parameters or ()}
    now = pair.upgrade.new.members(pair.new)
    for name, old in pair.upgrade.old.members(pair.old).items():
        new = now.get(name)
        if (
            name[0] == "_"
            or name not in old_parameters
            or new is None
            or not old.kind == new.kind == "instance-attribute"
        ):
            continue
        held_argument = re.search(rf"(?<![\w.]){name}\b", old.default or "")
        if (
            held_argument
            and new.default
            and new.default.replace("_", "").isalnum()
            and new.default.isupper()
        ):
            yield Hit(
                f"held the argument `{name}`, and now holds `{new.default}`",
                path=f"{pair.path}.{name}",
                old=old.default,
                new=new.default,
            )
