"""Follow references through the user's own modules and classes, until only libraries are left."""

import os
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import TypeGuard, assert_never

from ..reading.sources import read_source
from .conditions import (
    as_condition,
    cut,
    negated,
    python_test,
    version_attribute,
    version_in,
    version_item,
)
from .definitions import read_facts
from .modules import ModuleFinder
from .recording import UNSET, FileFacts
from .references import (
    ITERATED,
    NEVER,
    NONE,
    Access,
    Awaited,
    Called,
    Condition,
    Constant,
    Constructor,
    Container,
    Declared,
    Either,
    Imported,
    Inferred,
    Inherited,
    InstanceOf,
    Item,
    Junction,
    Lost,
    Member,
    Negation,
    OneOf,
    Opaque,
    Own,
    Pending,
    PlatformTest,
    Reference,
    Scalar,
    Settled,
    Super,
    Unbound,
    UserClass,
    UserFunction,
    UserModule,
    VersionOf,
    VersionTest,
    Works,
    bare,
    bounded,
    dotted,
    loop_source,
    one_of,
    settled,
    start_of,
)

OF_EVERY_MODULE = {"__file__", "__path__", "__name__", "__doc__", "__package__", "__spec__"}
MOST_ANCESTORS = 100


class Linker:
    """Resolves references across the user's files."""

    def __init__(self, modules: ModuleFinder, files: dict[Path, FileFacts]) -> None:
        """Modules that the files import are read too, for their names only."""
        self.modules = modules
        self.files = dict(files)
        self._with_standard = any(facts.with_standard for facts in files.values())
        self.own_modules: dict[str, Path] = {}
        """The imported names that were taken for the user's own modules, and those above them."""
        self._homes = {cls: facts.path for facts in files.values() for cls in facts.classes}
        self._linked: defaultdict[Path, dict[Reference, Reference | None]] = defaultdict(dict)
        self._conditions: defaultdict[Path, dict[Reference, Reference | None]] = defaultdict(dict)
        self._below: defaultdict[UserClass, set[str]] | None = None
        self._lineages: dict[UserClass, list[UserClass | Reference | None]] = {}

    def link(self, reference: Reference | None, root: Path) -> Reference | None:
        """What a reference comes to in a file under `root`; None if that is not known."""
        if reference is None or reference is UNSET:
            return None
        linked = self._linked[root]
        found = linked.get(reference, UNSET)
        if found is UNSET:
            linked[reference] = None  # a name that is defined by itself is unknown
            found = linked[reference] = bounded(self._link(reference, root))
        return found

    def link_conditions(self, conditions: tuple[Reference, ...], file: Path) -> list[Reference]:
        """Those of a file's conditions that concern libraries."""
        root = self.modules.root_of(file)
        return [linked for c in conditions if (linked := self._condition(c, root))]

    def keeps(self, callee: Reference | None, slot: int | str) -> bool:
        """Whether an argument stays followed. It does not in the user's unannotated parameters."""
        if type(callee) is UserClass:
            callee = self._member(self.lineage(callee), "__init__", on_instance=True)
        return type(callee) is not UserFunction or slot in callee.annotated

    def lineage(self, cls: UserClass) -> list[UserClass | Reference | None]:
        """The class and its bases in order: the user's, libraries', and None for unknown ones."""
        if cls not in self._lineages:
            lineage = self._lineages[cls] = [cls]
            for base in cls.bases:
                linked = bare(self.link(base, self.modules.root_of(self._homes[cls])))
                lineage += (
                    self.lineage(linked)[:MOST_ANCESTORS]
                    if type(linked) is UserClass
                    else [linked if is_library(linked) else None]
                )
        return self._lineages[cls]

    def constructor(self, cls: UserClass) -> Reference | None:
        """The library's `__init__` that a user's class inherits as it is."""
        own = [base for base in self.lineage(cls) if isinstance(base, UserClass)]
        if any(base.decorated or "__new__" in base.members for base in own):
            return None
        inherited = self._member(self.lineage(cls), "__init__", on_instance=True)
        if type(inherited) is Member and type(inherited.base) is Inherited:
            return Constructor(inherited.base, frozenset().union(*(base.annotated for base in own)))
        return None

    def _link(self, reference: Reference, root: Path) -> Reference | None:
        if isinstance(reference, Access):
            base = self.link(reference.base, root)
            if base is None or type(reference) is Settled:
                return base and settled(base)
            if isinstance(base, Own) or (type(base) is InstanceOf and type(base.base) is UserClass):
                return self._step(base, reference)
            if base is reference.base:
                return reference
            return _version_step(base, reference) or reference.on(base)
        if isinstance(reference, VersionOf):
            if type(reference.base) is Imported:
                return reference  # a distribution's name
            version = version_in(self.link(reference.base, root))
            return version and cut(version, reference.kept)
        if isinstance(reference, Container):
            items = tuple((key, self.link(value, root)) for key, value in reference.items)
            return Container(items, reference.is_mapping)
        if isinstance(reference, OneOf):
            return _any_of([self.link(choice, root) for choice in reference.choices])
        if isinstance(reference, Imported):
            return self._module(reference, root)
        if isinstance(reference, Own):
            return reference
        if isinstance(reference, Unbound):
            return self._unbound(reference, root)
        if isinstance(reference, Condition):
            return self._condition(reference, root)
        if isinstance(reference, Either):
            first, second = self.link(reference.first, root), self.link(reference.second, root)
            condition = self._condition(reference.condition, root)
            return Either(condition, first, second) if condition else _any_of([first, second])
        assert_never(reference)

    def _step(self, own: Reference, step: Reference) -> Reference | None:
        """One step from something that the user defined."""
        match own, step:
            case UserModule(path, imported_as), Member(name=name):
                return self._in_module(path, name, imported_as)
            case Container() as container, Item(key=key):
                return _item(container, key)
            case Container(items), Lost() | Member(
                name="get" | "pop" | "values" | "items" | "copy"
            ):
                inside = next((value for _, value in items if is_library(value)), None)
                return inside and Lost(inside)
            case Pending(result), Lost() if result and is_library(result):
                return Lost(result)
            case UserFunction() as function, Called():
                return self._result(function)
            case Pending(result), Awaited():
                return result
            case UserClass(), Called() | InstanceOf():
                return InstanceOf(own)
            case UserClass() as cls, Member(name=name):
                return self._member(self.lineage(cls), name, on_instance=False)
            case Super(cls, on_class), Member(name=name):
                return self._member(self.lineage(cls)[1:], name, on_instance=not on_class)
            case InstanceOf(UserClass() as cls), Member(name=name):
                if name in cls.members or name not in self._added_below(cls):
                    return self._member(self.lineage(cls), name, on_instance=True)
        return None

    def _result(self, function: UserFunction) -> Reference | None:
        result = _inferred(self.link(function.result, self.modules.root_of(function.path)))
        return Pending(result) if function.is_async else result

    def _added_below(self, cls: UserClass) -> set[str]:
        """What only the user's subclasses of a class define, which its own methods may rely on."""
        if self._below is None:
            self._below = defaultdict(set)
            for subclass in list(self._homes):
                for base in self.lineage(subclass)[1:]:
                    if isinstance(base, UserClass):
                        self._below[base].update(subclass.members)
        return self._below[cls]

    def _member(
        self, lineage: list[UserClass | Reference | None], name: str, on_instance: bool
    ) -> Reference | None:
        own = [base for base in lineage if isinstance(base, UserClass)]
        others = [base for base in lineage if not isinstance(base, UserClass)]
        for base in lineage:
            if isinstance(base, UserClass) and name in base.members:
                value = self.link(base.members[name], self.modules.root_of(self._homes[base]))
                if type(value) is UserFunction and value.is_property:
                    return self._result(value)
                if name not in base.declared or not is_library(value) or _is_test(value):
                    return _inferred(value)
                if type(value) is Called and any(cls.decorated for cls in own):
                    return Lost(value)  # a decorator or a metaclass may replace it
                return Declared(value, tuple(settled(other) for other in others if other))
            if not isinstance(base, UserClass):
                if base is None:
                    return None
                is_open = len(others) > 1 or any(
                    {name, "__getattr__"} & cls.members.keys() for cls in own
                )
                return Member(Inherited(settled(base), is_open, not on_instance), name)
        return None

    def _module(self, reference: Imported, root: Path) -> Reference | None:
        path = self.modules.find(reference.name, root)
        if path is None:
            return reference
        if not self.modules.file_of(path) and not os.path.isdir(path):
            return Inferred(reference)  # ours has no such submodule, so a library's may be meant
        name, place = reference.name, path
        while name and name not in self.own_modules:
            self.own_modules[name] = place
            name, place = name.rpartition(".")[0], place.parent
        return UserModule(path, reference.name)

    def _in_module(
        self, module: Path, name: str, imported_as: str | None = None
    ) -> Reference | None:
        file = self.modules.file_of(module)
        facts = self._facts(file) if file else FileFacts(module)
        root = self.modules.root_of(file or module)
        if name in facts.names and (value := self.link(facts.names[name], root)):
            return value
        if self.modules.file_of(module / name) or os.path.isdir(module / name):
            return UserModule(module / name)
        if name in facts.names or "__getattr__" in facts.names or name in OF_EVERY_MODULE:
            return None
        if facts.stars:
            return self.link(Unbound(name, tuple(facts.stars)), root)
        # The user's module has no such name, so a library that is called the same may be meant.
        return Member(Inferred(Imported(imported_as)), name) if imported_as else None

    def _facts(self, file: Path) -> FileFacts:
        if file not in self.files:
            self.files[file] = read_facts(read_source(file), self._with_standard)
            self._homes.update(dict.fromkeys(self.files[file].classes, file))
        return self.files[file]

    def _unbound(self, unbound: Unbound, root: Path) -> Reference | None:
        origins = [bare(self.link(star, root)) for star in reversed(unbound.stars)]
        for origin in origins:
            if type(origin) is UserModule and (value := self._in_module(origin.path, unbound.name)):
                return value
        libraries = tuple(origin for origin in origins if type(origin) is Imported)
        return Unbound(unbound.name, libraries) if libraries or not origins else None

    def _condition(self, condition: Reference | None, root: Path) -> Reference | None:
        """None for a condition that turns out to have nothing to do with any library's release."""
        if condition is None or condition is NEVER:
            return condition
        linked = self._conditions[root]
        found = linked.get(condition, UNSET)
        if found is UNSET:
            linked[condition] = None
            found = linked[condition] = self._link_condition(condition, root)
        return found

    def _link_condition(self, condition: Reference, root: Path) -> Reference | None:
        match condition:
            case Works():
                tried = tuple(
                    (linked, arguments)
                    for reference, arguments in condition.tried
                    if (linked := self.link(reference, root)) and is_library(linked)
                )
                # Asking each item of a library's collection for an attribute is duck typing.
                is_filter = all(loop_source(each) and not arguments for each, arguments in tried)
                return None if is_filter else Works(tried)
            case Junction():
                parts = tuple(self._condition(part, root) for part in condition.conditions)
                return Junction(condition.is_and, parts) if any(parts) else None
            case Negation():
                return negated(self._condition(condition.base, root))
            case PlatformTest():
                return condition
            case Opaque(base) if isinstance(base, Condition):
                inner = self._condition(base, root)
                return inner and Opaque(inner)
            case VersionTest() | Opaque():
                is_named = type(condition.base) is Imported  # a distribution's name
                subject = condition.base if is_named else self.link(condition.base, root)
                return condition.on(subject) if is_library(subject) else None
        flag = bare(self.link(condition, root))
        test = python_test(flag) or as_condition(flag)
        if type(flag) is Either and not isinstance(test, Condition):
            test = _any_of(list(flag.choices))
        return test if isinstance(test, Condition) else None


def _is_test(value: Reference | None) -> bool:
    return isinstance(value, Condition) or version_in(value) is not None


def _inferred(value: Reference | None) -> Reference | None:
    return Inferred(value) if is_library(value) and not _is_test(value) else value


def _any_of(choices: list[Reference | None]) -> Reference | None:
    tests = tuple(choice for choice in choices if isinstance(choice, Condition))
    if tests:
        # As where a flag is the result of a test, or else False.
        is_plain = all(choice in (*tests, NONE, Constant(False)) for choice in choices)
        return Junction(False, tests) if is_plain else Opaque(Junction(False, tests))
    value = one_of(choices)
    return value if type(value) is not OneOf or is_library(value) else None


def _item(container: Container, key: Scalar | None) -> Reference | None:
    if key == ITERATED and container.is_mapping:
        return None
    if key is not None and key[0] == "slice":
        return container
    exact = [value for at, value in container.items if key is not None and at == key]
    return _inferred(_any_of(exact[-1:] or [value for _, value in container.items]))


def _version_step(base: Reference, step: Access) -> Reference | None:
    """A step from a version that another of the user's modules holds."""
    if type(step) is Member:
        return version_attribute(base, step.name)
    if (version := version_in(base)) is None:
        return None
    if type(step) is Called:
        return version if type(base) is VersionOf else None
    return version_item(version, step.key if type(step) is Item else None)


def is_library(reference: Reference | None) -> TypeGuard[Reference]:
    """Whether a linked reference leads to some library."""
    start = reference and start_of(reference)
    if type(start) is Either or type(start) is OneOf:
        return next(origins_of(start), None) is not None
    return type(start) is Imported or type(start) is Unbound


def origins_of(reference: Reference) -> Iterator[str]:
    """The modules that a linked reference starts from; "" for a bare name in an example."""
    waiting, seen = [reference], set()
    while waiting:
        start = start_of(waiting.pop())
        if type(start) is Imported:
            yield start.name
        elif type(start) is Unbound:
            yield from [dotted(star) or "" for star in start.stars] or [""]
        elif (type(start) is Either or type(start) is OneOf) and start not in seen:
            seen.add(start)
            waiting += filter(None, start.choices)
