"""What reaches a piece of code from elsewhere in the project: guards, and assignments.

A function or module inherits the guards of the places that use it. `lib.old = …` supplies a name
that the release may lack, but only to code that can run after it in the same process. A test's
patch, for one, is not there when the shipped code runs.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from pathlib import Path

from ..reading.discovery import Role
from .conditions import ANY_ERROR, UNDONE
from .linking import Linker, is_library
from .recording import Assignment, Use
from .references import (
    Called,
    Guard,
    Imported,
    Inferred,
    Item,
    Junction,
    Member,
    Own,
    Patch,
    Reference,
    Settled,
    UserClass,
    UserFunction,
    dotted,
)

UNGUARDED = Guard()
DEEPEST = 40
Position = tuple[int, int]
# Python imports these by itself as it starts.
STARTUP_FILES = ("sitecustomize.py", "usercustomize.py")
LOADED_IMPLICITLY = ("__init__.py", "conftest.py")


class Reach:
    """Passes guards on to functions and modules.

    If `helper()` is only ever called under `if lib.VERSION < 2`, its body has that condition too.
    """

    def __init__(self, linker: Linker) -> None:
        self._linker = linker
        self._mentions: defaultdict[UserFunction | Path, set[tuple[Guard, Path]]] = defaultdict(set)
        self._import_lines: dict[tuple[Path, Path], int] = {}
        self._inherited: dict[UserFunction | Path, Guard] = {}
        self._guards: dict[tuple[Guard, Path], Guard] = {}

    def add(self, target: UserFunction | Path, guard: Guard, file: Path) -> None:
        """Record that `file` mentions a function or a file under that guard."""
        self._mentions[target].add((guard, file))

    def add_import(self, target: Path, use: Use, file: Path) -> None:
        """Record that `file` imports another of the user's files."""
        self.add(target, use.guard, file)
        if use.guard.within is None and not use.guard.typing_only:
            self._import_lines.setdefault((file, target), use.line)

    def import_line(self, file: Path, target: Path) -> int | None:
        """The first line on which a file imports another outside any function."""
        return self._import_lines.get((file, target))

    @property
    def imported(self) -> list[Path]:
        """The user's files that some other file imports."""
        return [target for target in self._mentions if isinstance(target, Path)]

    def importers(self, file: Path) -> set[Path]:
        """The other files that import this one."""
        return {importer for _, importer in self._mentions.get(file, ())}

    def guard(self, guard: Guard, file: Path, depth: int = 0) -> Guard:
        """All that guards a place in a file, in terms of libraries alone."""
        if (found := self._guards.get((guard, file))) is None:
            module = self._of(file, depth)
            # A function runs later, outside the `try` that imports its module.
            around = self._of(guard.within, depth) if guard.within else module
            own = self._linker.link_conditions(guard.conditions, file)
            found = self._guards[guard, file] = Guard(
                tuple(dict.fromkeys((*module.conditions, *around.conditions, *own))),
                guard.caught | around.caught,
                guard.typing_only,
                is_deferred=guard.within is not None or module.is_deferred,
            )
        return found

    def _of(self, target: UserFunction | Path, depth: int) -> Guard:
        if target not in self._inherited and depth < DEEPEST:
            self._inherited[target] = UNGUARDED  # for what reaches itself
            guards = {
                self.guard(guard, file, depth + 1)
                for guard, file in self._mentions.get(target, ())
                if not guard.typing_only and guard.within is not target
            }
            if guards:
                ways = tuple({Junction(True, guard.conditions) for guard in guards})
                either = Junction(False, ways)
                is_guarded = all(guard.conditions for guard in guards) and either.depth < DEEPEST
                self._inherited[target] = Guard(
                    (either,) if is_guarded else (),
                    frozenset.intersection(*(guard.caught for guard in guards))
                    - {ANY_ERROR, UNDONE},
                    is_deferred=all(guard.is_deferred for guard in guards),
                )
        return self._inherited.get(target, UNGUARDED)


class Patches:
    """The assignments in all the files, by the name that they set."""

    def __init__(self, linker: Linker, reach: Reach, roles: Mapping[Path, Role]) -> None:
        self._linker = linker
        self._reach = reach
        self._roles = roles
        self._by_name: defaultdict[str, list[tuple[Path, Assignment]]] = defaultdict(list)
        for facts in linker.files.values():
            for assignment in facts.stores:
                self._by_name[assignment.name].append((facts.path, assignment))
        self._candidates: dict[tuple[str, Path], dict[Patch, list[tuple[Path, Assignment]]]] = {}
        self._loaded_by: dict[Path, set[Path]] = {}

    def names_in(self, reference: Reference) -> list[str]:
        """The attributes along a reference that the code assigns somewhere."""
        names = []
        while isinstance(reference, Member | Settled | Inferred | Called):
            if type(reference) is Member and reference.name in self._by_name:
                names.append(reference.name)
            reference = reference.base
        return names

    @cached_property
    def changing_libraries(self) -> set[Path]:
        """The files that set an attribute of a library's module or class as they are imported."""
        return {
            home
            for assignments in self._by_name.values()
            for home, assignment in assignments
            if assignment.guard.within is None
            if any(p.owner and dotted(p.owner) for p in self._linked(assignment, home, True, True))
        }

    def reaching(
        self, names: Iterable[str], file: Path, written: Guard, position: Position
    ) -> tuple[Patch, ...]:
        """The patches of those names that can be in force at a place, which has that guard."""
        return tuple(
            patch
            for name in names
            for patch, assignments in self._for_file(name, file).items()
            if any(self._can_precede(*found, file, written, position) for found in assignments)
        )

    def _can_precede(
        self, home: Path, assignment: Assignment, file: Path, use: Guard, position: Position
    ) -> bool:
        """Whether an assignment can have run, and still hold, when a use runs."""
        function, is_on_import = assignment.guard.within, not (use.within or use.is_deferred)
        if home == file and function is use.within:
            return use.is_deferred or assignment.holds_from <= position
        if function and function.is_test:  # it reaches only the helpers that it calls
            return use.within is not None and not use.within.is_test
        if not is_on_import:
            return True
        if home == file:
            return assignment.holds_from <= position
        if line := self._reach.import_line(home, file):
            return assignment.holds_from[0] <= line
        is_only_importer = (
            self._reach.importers(home) == {file} and home.name not in LOADED_IMPLICITLY
        )
        return not is_only_importer or (self._reach.import_line(file, home) or 0) <= position[0]

    def _for_file(self, name: str, file: Path) -> dict[Patch, list[tuple[Path, Assignment]]]:
        if (name, file) not in self._candidates:
            found = self._candidates[name, file] = defaultdict(list)
            for home, assignment in self._by_name.get(name, ()):
                is_sure = home == file or self._run_together(home, file)
                if is_sure or self._may_run_together(home, file):
                    for patch in self._linked(assignment, home, is_sure, home == file):
                        found[patch].append((home, assignment))
        return self._candidates[name, file]

    def _linked(
        self, assignment: Assignment, home: Path, is_sure: bool, is_near: bool
    ) -> Iterator[Patch]:
        try:
            owner = self._linker.link(_module_for(assignment.owner), self._root_of(home))
        except RecursionError:
            owner = None
        if is_library(owner):
            # Two instances of one class have the same reference, so only one nearby is the same.
            is_sure = is_sure and (is_near or dotted(owner) is not None)
            conditions = self._reach.guard(assignment.guard, home).conditions
            yield Patch(owner, assignment.name, Guard(conditions), is_sure)
        elif type(owner) is UserClass or not isinstance(owner, Own):
            yield Patch(None, assignment.name, Guard(), False)

    def _run_together(self, home: Path, file: Path) -> bool:
        """Whether some file loads both. For shipped code, that must be shipped code too."""
        both = self._loaders(home) & self._loaders(file)
        return any(self._role(each) == "shipped" or self._role(file) != "shipped" for each in both)

    def _may_run_together(self, home: Path, file: Path) -> bool:
        """Frameworks load a package's modules by name, which leaves no import to follow."""
        is_in_package = any(self._root_of(each) != each.parent for each in (home, file))
        return self._role(home) == "shipped" and (is_in_package or home.name in STARTUP_FILES)

    def _loaders(self, file: Path) -> set[Path]:
        """The file itself, and those that load it, directly or through others."""
        if file not in self._loaded_by:
            found, waiting = {file}, [file]
            while waiting:
                loaded = waiting.pop()
                fresh = self._reach.importers(loaded) - found
                if loaded.name in LOADED_IMPLICITLY:
                    fresh |= self._implicit_importers(loaded) - found
                found |= fresh
                waiting += fresh
            self._loaded_by[file] = found
        return self._loaded_by[file]

    def _implicit_importers(self, file: Path) -> set[Path]:
        """A package's modules load its `__init__.py`, and tests the `conftest.py` above them."""
        parts = file.parent.parts
        return {
            other
            for other, role in self._roles.items()
            if other.parts[: len(parts)] == parts and (role == "test" or file.stem == "__init__")
        }

    def _role(self, file: Path) -> Role:
        return self._roles.get(file, "shipped")

    def _root_of(self, file: Path) -> Path:
        return self._linker.modules.root_of(file)


def _module_for(owner: Reference | None) -> Reference | None:
    """`sys.modules["lib"]` is the module."""
    match owner:
        case Item(base, ("str", str(name))) if dotted(base) == "sys.modules":
            return Imported(name)
    return owner
