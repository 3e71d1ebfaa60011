"""Everything that a set of files asks of libraries."""

import bisect
import contextlib
import gc
import os
import sys
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from ...manifests.config.settings import Settings
from ...support.installed import PYTHON
from ..reading.discovery import TrackedFiles, list_files, project_paths, role_of
from ..reading.sources import Source, read_source
from ..reading.unread import Unread, list_unread
from .definitions import read_facts
from .linking import Linker, is_library, origins_of
from .modules import ModuleFinder
from .reach import Patches, Reach
from .recording import UNKNOWN, FileFacts, Usage, Use
from .references import (
    Arguments,
    Called,
    Either,
    Guard,
    Lost,
    Member,
    Method,
    Named,
    Negation,
    Own,
    PlatformTest,
    Reference,
    UserClass,
    UserFunction,
    UserModule,
    Works,
    bare,
    dotted,
    settled,
    start_of,
)


class Question(NamedTuple):
    """A use without its place. Each release answers it once, however often the code asks it."""

    reference: Reference
    guard: Guard
    arguments: Arguments | None = None
    usage: Usage = "passed"
    is_import: bool = False


class Occurrence(NamedTuple):
    """A use, with the file that it is in."""

    source: Source
    use: Use


class Subclass(NamedTuple):
    """A class of the user's, and one library class that it inherits from."""

    name: str
    base: Reference
    guard: Guard
    occurrence: Occurrence
    methods: dict[str, Method]
    defined: frozenset[str] | None
    """All that it and its bases of the user's define; None if unknown bases may define more."""
    instantiated: bool
    is_leaf: bool


@dataclass
class Codebase:
    """The files that were read, with their uses of libraries and what they define themselves."""

    shown_from: Path
    """The folder from which findings spell a file's path."""
    sources: list[Source] = field(default_factory=list)
    questions: defaultdict[Question, list[Occurrence]] = field(
        default_factory=lambda: defaultdict(list)
    )
    subclasses: list[Subclass] = field(default_factory=list)
    stored: set[str] = field(default_factory=set)
    """Attributes that the code assigns on objects other than `self`."""
    subclass_members: set[str] = field(default_factory=set)
    defined: set[str] = field(default_factory=set)
    """Names that the code defines or imports, which a document may cite as its own."""
    imported: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    """For each name that is imported from a library, the libraries."""
    imports: set[str] = field(default_factory=set)
    """The dotted paths that are imported anywhere, of modules or of names in them."""
    untyped: defaultdict[Question, list[Occurrence]] = field(
        default_factory=lambda: defaultdict(list)
    )
    """Attributes of objects of which nothing is known, under names not defined here."""
    members: set[str] = field(default_factory=set)
    """The members of all the code's own classes."""
    passed_on: set[str] = field(default_factory=set)
    """The libraries' dotted paths that the code passes to some function."""
    probed: set[str] = field(default_factory=set)
    """Attributes that the code tests for."""
    opened: set[Reference] = field(default_factory=set)
    """Objects that the code, or another library, may give attributes of any name."""
    own_modules: dict[str, Path] = field(default_factory=dict)
    """The user's imported modules and the packages above them, each without its suffix."""
    own_tops: set[str] = field(default_factory=set)
    """The top-level names that are the user's alone. A namespace may hold libraries too."""
    unimported: set[Path] = field(default_factory=set)
    """The modules in packages that no other file imports."""
    unread: list[Unread] = field(default_factory=list)
    """The files and folders that were skipped, or could not be read."""
    guards: dict[Path, list[tuple[int, Guard]]] = field(default_factory=dict)
    """For each file, the lines at which the guard changes, and the guard as it is written."""
    reach: Reach | None = None
    patches: Patches | None = None

    def guard_at(self, path: Path, line: int, names: Iterable[str] = ()) -> Guard:
        """The guard of the statement that a line belongs to, with the patches of these names."""
        changes = self.guards.get(path, [])
        at = bisect.bisect_right(changes, line, key=lambda change: change[0])
        written = changes[at - 1][1] if at else Guard()
        if not (self.reach and self.patches):
            return written
        patches = self.patches.reaching(names, path, written, (line, 0))
        return self.reach.guard(written, path)._replace(patches=patches)

    def is_chosen_by_release(self, path: Path, line: int, since: int, top: str) -> bool:
        """Whether a test of a release, made since an earlier line, decides that a line runs.

        That another library than `top` can be imported says nothing of a release of `top`.
        """

        def is_about_it(test: Reference) -> bool:
            if type(test) is not Works:
                return type(test) is not PlatformTest
            tried = [_tops(reference) for reference, _ in test.tried]
            return any(top in tops or not tops or tops & sys.stdlib_module_names for tops in tried)

        before, there = (set(self.guard_at(path, at).conditions) for at in (since, line))
        return any(is_about_it(t.base if type(t) is Negation else t) for t in there - before)

    @cached_property
    def libraries_by_file(self) -> dict[Path, set[str]]:
        """The top-level names of the libraries that each file imports."""
        found: dict[Path, set[str]] = {source.path: set() for source in self.sources}
        for question, occurrences in self.questions.items():
            for source, _ in occurrences if question.is_import else ():
                found[source.path] |= _tops(question.reference)
        return found

    @property
    def modules(self) -> set[str]:
        """The libraries' modules that the uses start from."""
        return {origin for question in self.questions for origin in origins_of(question.reference)}

    @property
    def dotted_paths(self) -> set[str]:
        """The libraries' names that the code spells out from an import."""
        return set(filter(None, (dotted(question.reference) for question in self.questions)))


def read_codebase(
    paths: Sequence[Path],
    project: Path,
    shown_from: Path,
    with_documents: bool = True,
    libraries: Collection[str] = (),
    drafts: Mapping[Path, bytes] | None = None,
) -> Codebase:
    """Read these files and folders. Relative paths start at `shown_from`, which is absolute.

    `libraries` are import names that are known to be installed. Uses of the standard library
    are kept only if `python` is among them. `drafts` are read in place of their files.
    """
    named = {os.path.normpath(shown_from / path) for path in paths}
    tracked = TrackedFiles()
    listed = list_files(paths, shown_from, tracked, with_documents)
    sources = (
        read_source(path, str(path) in named, drafts.get(path) if drafts else None)
        for path, why_skipped in listed
        if not why_skipped
    )
    codebase = link_sources(sources, project, shown_from, libraries)
    skipped = (entry for entry in listed if entry.why_skipped)
    imported = codebase.reach.imported if codebase.reach else []
    codebase.unread = list(list_unread(skipped, codebase.sources, imported, project, tracked))
    return codebase


def read_project(settings: Settings) -> Codebase:
    """The project's code, with its uses of the standard library and without its documents."""
    paths = project_paths(settings)
    return read_codebase(paths, settings.project, settings.shown_from, False, [PYTHON])


def link_sources(
    sources: Iterable[Source], project: Path, shown_from: Path, libraries: Collection[str] = ()
) -> Codebase:
    """The codebase of these sources. To save memory, each one's trees are dropped once read."""
    codebase = Codebase(shown_from)
    files: dict[Path, FileFacts] = {}
    was_collecting = gc.isenabled()
    if was_collecting:  # only the call that pauses it starts it again
        gc.disable()  # syntax trees are many objects and no cycles
    try:
        for source in sources:
            source.role = role_of(source.path, project)
            codebase.sources.append(source)
            files[source.path] = read_facts(source, PYTHON in libraries)
        _link(codebase, files, Linker(ModuleFinder(project, files, libraries), files))
    finally:
        if was_collecting:
            gc.enable()
    return codebase


def _link(codebase: Codebase, files: dict[Path, FileFacts], linker: Linker) -> None:
    reach = codebase.reach = Reach(linker)
    instantiated: set[UserClass] = set()
    for facts in files.values():
        with contextlib.suppress(RecursionError):
            _link_passed_values(codebase, facts, linker)
        facts.uses = list(_linked_uses(facts, linker, reach, instantiated))
        with contextlib.suppress(RecursionError):
            facts.uses += _linked_assignments(facts, linker)
    for facts in linker.files.values():
        codebase.stored.update(assignment.name for assignment in facts.stores)
        codebase.imports |= facts.imports
        codebase.probed |= facts.probed
        codebase.members.update(name for cls in facts.classes for name in cls.members)
    codebase.defined = {name for facts in files.values() for name in facts.defined}
    own = codebase.members | codebase.defined | codebase.stored | codebase.probed
    patches = codebase.patches = Patches(linker, reach, {s.path: s.role for s in codebase.sources})
    for source in codebase.sources:
        facts = files[source.path]
        untyped = [use for use in facts.untyped if getattr(use.reference, "name", "") not in own]
        written, guard = None, Guard()
        for uses, questions in ((facts.uses, codebase.questions), (untyped, codebase.untyped)):
            for use in uses:
                if use.guard is not written:  # most uses share it with the one before
                    written, guard = use.guard, reach.guard(use.guard, source.path)
                reference = use.reference
                question = Question(reference, guard, use.arguments, use.usage, use.is_import)
                if names := patches.names_in(reference):
                    start = use.extent[:2] if use.extent else (use.line, 0)
                    found = patches.reaching(names, source.path, use.guard, start)
                    question = question._replace(guard=guard._replace(patches=found))
                questions[question].append(Occurrence(source, use))
                if use.is_import and type(reference) is Member:
                    codebase.imported[reference.name].update(origins_of(reference))
        is_in_package = linker.modules.root_of(source.path) != source.path.parent
        if (
            is_in_package
            and not source.path.stem.startswith("__")
            and not reach.importers(source.path)
        ):
            codebase.unimported.add(source.path)
        codebase.guards[source.path] = sorted(facts.guards, key=lambda change: change[0])
        facts.uses, facts.untyped, facts.assignments, facts.guards = [], [], [], []
    codebase.subclasses = list(_subclasses(codebase, files, linker, reach, instantiated))
    codebase.own_modules = linker.own_modules
    tops = ((name, path) for name, path in linker.own_modules.items() if "." not in name)
    codebase.own_tops = {name for name, path in tops if linker.modules.file_of(path)}


def _linked_uses(
    facts: FileFacts, linker: Linker, reach: Reach, instantiated: set[UserClass]
) -> Iterator[Use]:
    """A file's uses of libraries. Its uses of the user's own code go to `reach`."""
    root = linker.modules.root_of(facts.path)
    for use in facts.uses:
        written = use.reference
        try:
            reference = linker.link(written, root)
            if use.is_import:
                origin = linker.link(start_of(written), root)
                for module in (origin, reference):
                    file = type(module) is UserModule and linker.modules.file_of(module.path)
                    if file and file != facts.path:
                        reach.add_import(file, use, facts.path)
            elif type(reference) is UserFunction:
                reach.add(reference, use.guard, facts.path)
            elif type(reference) is Either:
                for function in _functions_in(reference):
                    reach.add(function, use.guard, facts.path)
            elif type(reference) is UserClass and use.arguments is not None:
                instantiated.add(reference)
                reference = linker.constructor(reference)
        except RecursionError:
            continue
        # Merely reading a variable of the user's asks nothing, whatever it holds.
        is_read = type(written) is Member and use.arguments is None
        if is_read and reference and not isinstance(bare(reference), Named):
            continue
        if is_library(reference):
            use.reference = reference
            yield use
        elif (
            reference is None
            and type(written) is Member
            and not use.is_import
            and not dotted(written)
        ):
            use.reference = Member(UNKNOWN, written.name)
            facts.untyped.append(use)


def _linked_assignments(facts: FileFacts, linker: Linker) -> Iterator[Use]:
    """A file's assignments to attributes of libraries' objects."""
    root = linker.modules.root_of(facts.path)
    for use in facts.assignments:
        assert type(use.reference) is Member
        if (owner := linker.link(use.reference.base, root)) and is_library(owner):
            use.reference, use.usage = Member(owner, use.reference.name), "assigned"
            yield use


def _functions_in(value: Either) -> Iterator[UserFunction]:
    """The definitions of a function that is defined under one test or several."""
    for choice in value.choices:
        if type(choice) is UserFunction:
            yield choice
        elif type(choice) is Either:
            yield from _functions_in(choice)


def _link_passed_values(codebase: Codebase, facts: FileFacts, linker: Linker) -> None:
    root = linker.modules.root_of(facts.path)
    codebase.opened.update(
        filter(None, (bare(linker.link(opened, root)) for opened in facts.opened))
    )
    for use, written, slot in facts.passed_values:
        value = linker.link(use.reference, root)
        if not is_library(value):
            continue
        codebase.passed_on.update(filter(None, [dotted(value)]))
        callee = linker.link(written, root)
        if not linker.keeps(callee, slot):
            use.reference = Lost(settled(use.reference))
            facts.uses.append(use)
        elif (
            type(value) is Called
            and not isinstance(callee, Own)
            and (callee is None or _tops(callee) != _tops(value))
        ):
            codebase.opened.add(value)  # as a plug-in does to the application that it is given
    facts.passed_values = []


def _tops(reference: Reference) -> set[str]:
    return {origin.partition(".")[0] for origin in origins_of(reference)}


def _subclasses(
    codebase: Codebase,
    files: dict[Path, FileFacts],
    linker: Linker,
    reach: Reach,
    instantiated: set[UserClass],
) -> Iterator[Subclass]:
    classes = [(source, cls) for source in codebase.sources for cls in files[source.path].classes]
    extended = {
        base
        for _, cls in classes
        for base in linker.lineage(cls)[1:]
        if isinstance(base, UserClass)
    }
    for source, cls in classes:
        lineage = linker.lineage(cls)
        others = [base for base in lineage if not isinstance(base, UserClass)]
        defined = frozenset(
            name for base in lineage if isinstance(base, UserClass) for name in base.members
        )
        for base in filter(None, others):
            codebase.subclass_members |= defined
            guard = reach.guard(cls.guard, source.path)
            yield Subclass(
                cls.name,
                settled(base),
                guard,
                Occurrence(source, Use(base, cls.line, cls.line, guard)),
                cls.methods if len(others) == 1 else {},
                defined if len(others) == 1 else None,
                cls in instantiated and not cls.decorated,
                cls not in extended and not cls.declares_abstract,
            )
