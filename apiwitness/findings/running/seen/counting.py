"""Count the uses of a package that ran, and list the others with the likeliest to break first."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

from reconcile.symbols import Symbol

from ....analysis.flow.codebase import Codebase, Occurrence
from ....analysis.models import REASONS, UnrunUse, Uses
from ....analysis.operations import operations_of
from ....analysis.problems import Examined, Places
from ....analysis.tallies import Tally
from ...uses import PackageUses
from .definitions import rewritten
from .observing import Observation, PatchedNames

FINDING, SIGNATURE, DEFAULT, SOURCE, NOTHING, TYPING_ONLY = REASONS


class Counted(NamedTuple):
    """One package's uses, once the project has run."""

    uses: Uses
    not_run: tuple[UnrunUse, ...]
    known: Collection[object] = ()
    """The paths and extents of the operations that no longer count as not followed."""


class UseCounter:
    """Counts what one kind of run reached, on any side."""

    def __init__(
        self, codebase: Codebase, observed: Sequence[Observation], patched: PatchedNames
    ) -> None:
        self._observed = observed
        self._patched = patched
        self._places = Places(codebase.shown_from)

    def count(
        self,
        package: str,
        uses: PackageUses,
        typed: Mapping[object, Occurrence],
        found: Iterable[Examined],
    ) -> Counted:
        """`typed` are the uses that only a recording could follow, by their paths and extents."""
        counted: list[tuple[Tally | None, Occurrence]] = []
        unresolved, known = 0, set[object]()
        for tally, is_checked in uses.examiner.counted():
            for each in tally.occurrences:
                key = each.source.path, each.use.extent
                is_known = tally.is_operation and (key in typed or self._has_run(each))
                if is_checked or is_known:
                    counted.append((tally, each))
                    known.add(key)
                else:
                    unresolved += 1
        counted += ((None, o) for key, o in typed.items() if key not in known and not _is_step(o))
        left = [(tally, each) for tally, each in counted if not self._has_run(each)]
        numbers = {
            "checked": len(counted),
            "unresolved": unresolved,
            "ran": len(counted) - len(left),
            "ran_by": "importing" if self._observed[0].is_import else "tests",
        }
        not_run = self._listed(package, left, found)
        return Counted(uses.examiner.uses.model_copy(update=numbers), not_run, known)

    def _has_run(self, occurrence: Occurrence) -> bool:
        source, use = occurrence
        observed = [each for each in self._observed if each.has_loaded(source)]
        if not (observed and use.extent) or use.guard.typing_only:
            return False
        operation = operations_of(source.text).by_extent.get(use.extent)
        if operation is None:
            return False
        _, kind, name = operation.spot
        if name in {"read": self._patched.replaced, "import": self._patched.stubbed}.get(kind, ()):
            return False
        return any(o.seen(source, operation) or o.went_past(source, operation) for o in observed)

    def _listed(
        self, package: str, left: list[tuple[Tally | None, Occurrence]], found: Iterable[Examined]
    ) -> tuple[UnrunUse, ...]:
        doubted = {(at.file, at.line) for examined in found for _, at in examined}
        callees = (callee for tally, _ in left for callee in _callees(tally))
        changed = rewritten(callees, [each.runner for each in self._observed])
        listed = []
        for tally, (source, use) in left:
            place = self._places.at(source, use.line)
            reason = TYPING_ONLY if use.guard.typing_only else _change(_callees(tally), changed)
            listed.append(
                UnrunUse(
                    **place.fields(),
                    package=package,
                    reason=FINDING if (place.file, place.line) in doubted else reason,
                    role=source.role,
                )
            )
        return tuple(sorted(listed, key=UnrunUse.rank))


def _is_step(occurrence: Occurrence) -> bool:
    source, use = occurrence
    return bool(use.extent and operations_of(source.text).by_extent[use.extent].is_step)


def _callees(tally: Tally | None) -> list[Symbol]:
    """What a call reaches on each release."""
    return [answer.callee for answer in tally.answers.values() if answer.callee] if tally else []


def _change(callees: Sequence[Symbol], rewritten: Collection[str]) -> str:
    """How the releases differ in what a use calls; empty if they were not seen to."""
    signatures = {
        (each.call, *((p.name, p.kind, p.required) for p in each.parameters or ()))
        for each in callees
    }
    defaults = {tuple(p.value or p.default for p in each.parameters or ()) for each in callees}
    if len(signatures) > 1 or len(defaults) > 1:
        return SIGNATURE if len(signatures) > 1 else DEFAULT
    return SOURCE if any(each.key in rewritten for each in callees) else NOTHING
