"""Decide which of the project's bounds are set aside for an upgrade, and what each becomes."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from ...environments.interpreters import Interpreter
from ...manifests.editing import ManifestFile, bounds, written_in
from ...manifests.editing.models import Edit, Entry
from ...manifests.models import ROLES, DeclaredRequirement, Manifest
from ...manifests.origins import Unfollowed
from ...manifests.project import dependencies
from ...manifests.pythons import applies
from ...manifests.ranges import alternatives, hull
from ...support.errors import InputError
from ...support.installed import PYTHON
from ...support.transaction import Writes
from .owed import Need


@dataclass
class Edits:
    """Bounds that change, and requirements that are added beside others."""

    changed: dict[Entry, Edit] = field(default_factory=dict)
    added: list[tuple[Entry, Edit]] = field(default_factory=list)

    def bound_of(self, entry: Entry) -> str:
        """An entry's bound after these edits."""
        return self.changed[entry].bound if entry in self.changed else entry.bound

    def set(self, entry: Entry, bound: str) -> None:
        """Give an entry that bound."""
        if bound != self.bound_of(entry):
            self.changed[entry] = Edit(entry.name, bound)


class Bounds:
    """The bounds that hold in the environment which is upgraded.

    Those for other platforms and Pythons are left alone, and so are those that only serve another
    environment, such as a file that pins an old release for a second run of the tests.
    """

    def __init__(
        self,
        manifest: Manifest,
        files: Sequence[ManifestFile],
        old: Mapping[str, str],
        interpreter: Interpreter,
    ) -> None:
        self._manifest, self.files, self._old = manifest, files, old
        self._interpreter = interpreter
        self._everywhere = [entry for file in files for entry in file.entries]
        here = [entry for entry in self._everywhere if self._applies(entry.name, entry.marker)]
        in_use = [e for e in here if e.name in old and bounds.admits(e.bound, old[e.name])]
        met = {entry.name for entry in in_use if not entry.is_constraint}
        self.entries = [e for e in here if e.name != PYTHON and (e.name not in met or e in in_use)]

    @cached_property
    def unedited(self) -> list[DeclaredRequirement]:
        """The requirements whose place in a file was not found, or that are in another's file."""
        found = {(entry.file, entry.name) for entry in self._everywhere}
        return [
            declared
            for declared in dependencies(self._manifest, python=self._interpreter.version).values()
            if (written_in(declared.file), declared.name) not in found
            if self._applies(declared.name, "")
        ]

    def lock_like(self, has_lock: bool) -> list[Entry]:
        """The pins of a requirements file that only record what another file's range came to."""
        first = dependencies(self._manifest, python=self._interpreter.version)
        exported = {
            e.file for e in self.entries if e.name in first and _is_record(e, first[e.name])
        }
        return [
            entry
            for entry in self.entries
            if entry.file.suffix == ".txt" and bounds.is_pin(entry.bound)
            if (has_lock and not entry.is_constraint) or entry.file in exported
        ]

    def loosened(
        self, entries: Collection[Entry], target: Mapping[str, str], moves_python: bool
    ) -> Edits:
        """Those entries without their pins and caps, and without a floor above the target."""
        edits = self._python(None) if moves_python else Edits()
        for entry in entries:
            floor = bounds.floor_of(entry.bound)
            is_above = entry.name in target and not bounds.admits(floor, target[entry.name])
            edits.set(entry, "" if is_above else floor)
        return edits

    def final(
        self,
        versions: Mapping[str, str],
        needs: Collection[Need],
        caps: Mapping[str, Version],
        moves_python: bool,
    ) -> Edits:
        """The least edits with which the manifests allow those versions, give the code what it
        needs, and keep out each release from its cap on."""
        floors = {need.name: need.floor for need in needs if need.floor}
        edits = self._python(floors.get(PYTHON)) if moves_python or PYTHON in floors else Edits()
        for entry in (entry for entry in self.entries if entry.name in versions):
            name, version = entry.name, Version(versions[entry.name])
            bound = bounds.admitting(entry.bound, version)
            if name in floors and floors[name] <= version and not entry.is_constraint:
                bound = bounds.from_floor(bound, floors[name], version)
            edits.set(entry, bounds.below(bound, caps[name]) if name in caps else bound)
        limited = {entry.name for entry in self.entries}
        wanted = {name: Need(name, None, True) for name in caps if name not in limited}
        for need in (wanted | {need.name: need for need in self.undeclared(needs)}).values():
            if need.name in versions:
                neighbour, version = self.neighbour(need.is_shipped), Version(versions[need.name])
                bound = bounds.in_style_of(neighbour.bound, version, f">={need.floor or version}")
                bound = bounds.below(bound, caps[need.name]) if need.name in caps else bound
                edits.added.append((neighbour, Edit(need.name, bound)))
        return edits

    def undeclared(self, needs: Collection[Need]) -> list[Need]:
        """Those that no manifest asks for."""
        declared = {PYTHON, *(entry.name for entry in self.entries if not entry.is_constraint)}
        declared |= {one.name for one in self.unedited}
        return sorted(need for need in needs if need.name not in declared)

    def neighbour(self, is_shipped: bool) -> Entry:
        """The last entry of the list that a new requirement belongs in."""
        order = sorted(
            (declared for declared in self._manifest.requirements if not declared.is_locked),
            key=lambda declared: ROLES.index(declared.role) * (1 if is_shipped else -1),
        )
        own = [entry for entry in self.entries if not entry.is_constraint]
        for declared in order:
            file = written_in(declared.file)
            same = [entry for entry in own if (entry.file, entry.name) == (file, declared.name)]
            if first := same[:1] if declared.role == "shipped" else same[-1:]:
                return [e for e in own if (e.file, e.part) == (file, first[0].part)][-1]
        raise InputError(
            f"A requirement has to be added, and no list of them can be edited. {Writes.NONE} "
            "Declare the dependencies in pyproject.toml or requirements.txt."
        )

    def ranges(self, edits: Edits) -> dict[str, SpecifierSet]:
        """Each package's range after the edits. One that contradicts the others is left out."""
        found: dict[str, SpecifierSet] = {}
        listed = [(d.name, d.requirement.specifier) for d in self.unedited]
        listed += [(e.name, hull(alternatives(edits.bound_of(e)))) for e in self.entries]
        listed += [(edit.name, hull(alternatives(edit.bound))) for _, edit in edits.added]
        for name, specifier in listed:
            if not (both := specifier & found.get(name, "")).is_unsatisfiable():
                found[name] = both
        return found

    def elsewhere(self, name: str, version: Version) -> bool:
        """Whether a line for another platform, Python or environment accounts for that version."""
        others = (e for e in self._everywhere if e.name == name and e not in self.entries)
        return any(bounds.admits(entry.bound, version) for entry in others)

    def contents(
        self, edits: Edits, over: Mapping[Path, bytes] = {}
    ) -> Iterator[tuple[Path, bytes]]:
        """Each file after the edits. `over` has those whose code is edited too."""
        for file in self.files:
            yield file.path, file.edited(edits.changed, edits.added, over.get(file.path))

    def _python(self, floor: Version | None) -> Edits:
        edits, full = Edits(), Version(self._interpreter.version)
        for entry in (entry for entry in self._everywhere if entry.name == PYTHON):
            bound = entry.bound
            if not any(bounds.admits(bound, f"{full.major}.{full.minor}.{n}") for n in range(40)):
                bound = bounds.admitting(bound, Version(f"{self._interpreter.minor}.0"))
                bound = bound if bounds.admits(bound, full) else bounds.admitting(entry.bound, full)
            edits.set(entry, bounds.from_floor(bound, floor, full) if floor else bound)
        return edits

    def _applies(self, name: str, marker: str) -> bool:
        manifest = self._manifest
        if name in manifest.names or isinstance(manifest.origins.of(name), Unfollowed):
            return False
        try:
            return applies(marker, self._interpreter.version)
        except ValueError:  # the manifest has told of it
            return False


def _is_record(entry: Entry, first: DeclaredRequirement) -> bool:
    is_elsewhere = written_in(first.file) != entry.file and first.file.suffix != ".txt"
    return is_elsewhere and bounds.is_pin(entry.bound) and not entry.is_constraint
