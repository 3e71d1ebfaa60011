"""The guards that a function or module inherits from the places that use it."""

from collections import defaultdict
from pathlib import Path

from .conditions import ANY_ERROR, UNDONE
from .linking import Linker
from .references import Guard, Junction, UserFunction

UNGUARDED = Guard()
DEEPEST = 40


class Reach:
    """Code that is only ever reached under a test of the release is under that test itself."""

    def __init__(self, linker: Linker) -> None:
        self._linker = linker
        self._mentions: defaultdict[UserFunction | Path, set[tuple[Guard, Path]]] = defaultdict(set)
        self._inherited: dict[UserFunction | Path, Guard] = {}
        self._guards: dict[tuple[Guard, Path], Guard] = {}

    def add(self, target: UserFunction | Path, guard: Guard, file: Path) -> None:
        """Record that `file` mentions a function, or imports another file, under that guard."""
        self._mentions[target].add((guard, file))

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
