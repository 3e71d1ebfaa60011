"""File the calls that a release makes to its own methods, which an override must take."""

from collections import defaultdict

from ..hierarchy import Hierarchy
from ..symbols import Invocation, Symbol
from .source_types import WrittenCall
from .testimony import Testimony

METHODS = ("method", "classmethod", "staticmethod")


def with_calls(classes: Hierarchy, testimony: Testimony) -> list[Symbol]:
    """The classes that have such calls, with them."""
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
