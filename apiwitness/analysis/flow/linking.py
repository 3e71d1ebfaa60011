"""Follow references through the user's own modules and classes, until only libraries are left."""

import os
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import assert_never

from ..reading.sources import read_source
from .conditions import as_condition, negated
from .definitions import read_facts
from .facts import FileFacts
from .references import (
    Access,
    Awaited,
    Called,
    Condition,
    Constructor,
    Either,
    Guard,
    Imported,
    Inherited,
    InstanceOf,
    Junction,
    Member,
    Negation,
    Opaque,
    Own,
    Pending,
    Reference,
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
    settled,
    start_of,
)
from .scopes import UNSET

MOST_ANCESTORS = 100


class Linker:
    """Resolves references across the user's files."""

    def __init__(self, project: Path, files: dict[Path, FileFacts]) -> None:
        """Modules that the files import are read too, for their names only."""
        self._project = project
        self._files = dict(files)
        self._homes = {cls: facts.path for facts in files.values() for cls in facts.classes}
        self._linked: dict[tuple[Reference, Path], Reference | None] = {}
        self._roots: dict[Path, Path] = {}
        self._exists: dict[Path, bool] = {}
        self._below: defaultdict[UserClass, set[str]] | None = None
        self._lineages: dict[UserClass, list[UserClass | Reference | None]] = {}

    def root_of(self, file: Path) -> Path:
        """The folder that absolute imports in a file start from."""
        if file not in self._roots:
            folder = file.parent
            while self._is_file(folder / "__init__.py") and folder.parent != folder:
                folder = folder.parent
            self._roots[file] = folder
        return self._roots[file]

    def link(self, reference: Reference | None, root: Path) -> Reference | None:
        """What a reference comes to in a file under `root`; None if that is not known."""
        if reference is None or reference is UNSET:
            return None
        key = reference, root
        if key not in self._linked:
            self._linked[key] = None  # a name that is defined by itself is unknown
            self._linked[key] = bounded(self._link(reference, root))
        return self._linked[key]

    def link_guard(self, guard: Guard, root: Path) -> Guard:
        """The guard, with only the conditions that concern libraries."""
        if not guard.conditions:
            return guard
        return guard._replace(
            conditions=tuple(filter(None, (self._condition(c, root) for c in guard.conditions)))
        )

    def lineage(self, cls: UserClass) -> list[UserClass | Reference | None]:
        """The class and its bases in order: the user's, libraries', and None for unknown ones."""
        if cls not in self._lineages:
            lineage = self._lineages[cls] = [cls]
            for base in cls.bases:
                linked = bare(self.link(base, self.root_of(self._homes[cls])))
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
            return Constructor(inherited.base)
        return None

    def _link(self, reference: Reference, root: Path) -> Reference | None:
        if isinstance(reference, Access | VersionOf):
            base = self.link(reference.base, root)
            if base is None or type(reference) is Settled:
                return base and settled(base)
            if isinstance(base, Own) or (type(base) is InstanceOf and type(base.base) is UserClass):
                return self._step(base, reference)
            return reference if base is reference.base else reference.on(base)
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
            return Either(condition, first, second) if condition else None
        assert_never(reference)

    def _step(self, own: Reference, step: Reference) -> Reference | None:
        """One step from something that the user defined."""
        match own, step:
            case UserModule(path), Member(name=name):
                return self._in_module(path, name)
            case UserFunction() as function, Called():
                return self._result(function)
            case Pending(result), Awaited():
                return result
            case UserClass(), Called() | InstanceOf():
                return InstanceOf(own)
            case UserClass() as cls, Member(name=name):
                return self._member(self.lineage(cls), name, on_instance=False)
            case Super(cls), Member(name=name):
                return self._member(self.lineage(cls)[1:], name, on_instance=True)
            case InstanceOf(UserClass() as cls), Member(name=name):
                if name in cls.members or name not in self._added_below(cls):
                    return self._member(self.lineage(cls), name, on_instance=True)
        return None

    def _result(self, function: UserFunction) -> Reference | None:
        result = self.link(function.result, self.root_of(function.path))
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
                value = self.link(base.members[name], self.root_of(self._homes[base]))
                if type(value) is UserFunction and value.is_property:
                    return self._result(value)
                return value
            if not isinstance(base, UserClass):
                if base is None or not on_instance:
                    return None
                is_open = len(others) > 1 or any(
                    {name, "__getattr__"} & cls.members.keys() for cls in own
                )
                return Member(Inherited(settled(base), is_open), name)
        return None

    def _module(self, reference: Imported, root: Path) -> Reference | None:
        parts = reference.name.split(".")
        for folder in (root, self._project, self._project / "src"):
            top = folder / parts[0]
            # A plain folder counts only if it has the module, or any data folder would shadow a
            # library.
            if self._file_of(top) or (len(parts) > 1 and self._file_of(folder.joinpath(*parts))):
                return UserModule(folder.joinpath(*parts))
        return reference

    def _file_of(self, module: Path) -> Path | None:
        return next(filter(self._is_file, (module / "__init__.py", Path(f"{module}.py"))), None)

    def _is_file(self, path: Path) -> bool:
        if path not in self._exists:
            self._exists[path] = os.path.isfile(path)
        return self._exists[path]

    def _in_module(self, module: Path, name: str) -> Reference | None:
        file = self._file_of(module)
        facts = self._facts(file) if file else FileFacts(module)
        root = self.root_of(file or module)
        if name in facts.names and (value := self.link(facts.names[name], root)):
            return value
        if self._file_of(module / name) or os.path.isdir(module / name):
            return UserModule(module / name)
        if name in facts.names or not facts.stars:
            return None
        return self.link(Unbound(name, tuple(facts.stars)), root)

    def _facts(self, file: Path) -> FileFacts:
        if file not in self._files:
            try:
                self._files[file] = read_facts(read_source(file))
            except RecursionError:
                self._files[file] = FileFacts(file)
            self._homes.update(dict.fromkeys(self._files[file].classes, file))
        return self._files[file]

    def _unbound(self, unbound: Unbound, root: Path) -> Reference | None:
        origins = [bare(self.link(star, root)) for star in reversed(unbound.stars)]
        for origin in origins:
            if type(origin) is UserModule and (value := self._in_module(origin.path, unbound.name)):
                return value
        libraries = tuple(origin for origin in origins if type(origin) is Imported)
        return Unbound(unbound.name, libraries) if libraries or not origins else None

    def _condition(self, condition: Reference | None, root: Path) -> Reference | None:
        """None for a condition that turns out to have nothing to do with any library's release."""
        match condition:
            case None:
                return None
            case Works():
                tried = tuple(
                    (linked, arguments)
                    for reference, arguments in condition.tried
                    if (linked := self.link(reference, root)) and is_library(linked)
                )
                return Works(tried) if tried else None
            case Junction():
                parts = tuple(self._condition(part, root) for part in condition.conditions)
                return Junction(condition.is_and, parts) if any(parts) else None
            case Negation():
                return negated(self._condition(condition.base, root))
            case VersionTest() | Opaque():
                subject = self.link(condition.base, root)
                return condition.on(subject) if subject and is_library(subject) else None
        flag = as_condition(bare(self.link(condition, root)))
        return flag if isinstance(flag, Condition) else None


def is_library(reference: Reference | None) -> bool:
    """Whether a linked reference leads to some library."""
    return reference is not None and next(origins_of(reference), None) is not None


def origins_of(reference: Reference) -> Iterator[str]:
    """The modules that a linked reference starts from; "" for a bare name in an example."""
    waiting, seen = [reference], set()
    while waiting:
        start = start_of(waiting.pop())
        if type(start) is Imported:
            yield start.name
        elif type(start) is Unbound:
            yield from [dotted(star) or "" for star in start.stars] or [""]
        elif type(start) is Either and start not in seen:
            seen.add(start)
            waiting += filter(None, (start.first, start.second))
