"""Everything that a set of files asks of libraries."""

import gc
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from ..reading.discovery import DOCUMENTS, find_files
from ..reading.sources import Source, read_source
from .definitions import read_facts
from .facts import FileFacts, Usage, Use
from .linking import Linker, is_library, origins_of
from .references import (
    Arguments,
    Guard,
    Member,
    Method,
    Reference,
    UserClass,
    dotted,
    settled,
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
    """Everything that a set of files asks of libraries."""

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

    @property
    def modules(self) -> set[str]:
        """The libraries' modules that the uses start from."""
        return {origin for question in self.questions for origin in origins_of(question.reference)}

    @property
    def dotted_paths(self) -> set[str]:
        """The libraries' names that the code spells out from an import."""
        return set(filter(None, (dotted(question.reference) for question in self.questions)))


def read_codebase(
    paths: Sequence[Path], project: Path, shown_from: Path, with_documents: bool = True
) -> Codebase:
    """Read these files and folders. Relative paths start at `shown_from`, which is absolute."""
    named = {os.path.normpath(shown_from / path) for path in paths}
    files = (
        path
        for path in find_files(paths, shown_from)
        if with_documents or path.suffix.lower() not in DOCUMENTS
    )
    return link_sources(
        (read_source(path, str(path) in named) for path in files), project, shown_from
    )


def link_sources(sources: Iterable[Source], project: Path, shown_from: Path) -> Codebase:
    """Each source's syntax trees are dropped before the next is read."""
    codebase = Codebase(shown_from)
    files: dict[Path, FileFacts] = {}
    was_collecting = gc.isenabled()
    if was_collecting:  # only the call that pauses it starts it again
        gc.disable()  # syntax trees are many objects and no cycles
    try:
        for source in sources:
            codebase.sources.append(source)
            files[source.path] = _facts_of(source)
        _link(codebase, files, Linker(project, files))
    finally:
        if was_collecting:
            gc.enable()
    return codebase


def _facts_of(source: Source) -> FileFacts:
    try:
        return read_facts(source)
    except RecursionError:
        source.problem = "it is nested too deeply"
        return FileFacts(source.path)
    finally:
        source.trees, source.parsed = [], {}


def _link(codebase: Codebase, files: dict[Path, FileFacts], linker: Linker) -> None:
    instantiated: set[UserClass] = set()
    for source in codebase.sources:
        facts, root = files[source.path], linker.root_of(source.path)
        codebase.stored |= facts.stored
        codebase.defined |= facts.defined
        for use in facts.uses:
            try:
                reference = linker.link(use.reference, root)
            except RecursionError:
                continue
            if type(reference) is UserClass and use.arguments is not None:
                instantiated.add(reference)
                reference = linker.constructor(reference)
            if reference is not None and is_library(reference):
                guard = linker.link_guard(use.guard, root)
                codebase.questions[
                    Question(reference, guard, use.arguments, use.usage, use.is_import)
                ].append(Occurrence(source, use))
                if use.is_import and type(reference) is Member:
                    codebase.imported[reference.name].update(origins_of(reference))
        facts.uses = []
    codebase.subclasses = list(_subclasses(codebase, files, linker, instantiated))


def _subclasses(
    codebase: Codebase, files: dict[Path, FileFacts], linker: Linker, instantiated: set[UserClass]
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
            guard = linker.link_guard(cls.guard, linker.root_of(source.path))
            yield Subclass(
                cls.name,
                settled(base),
                guard,
                Occurrence(source, Use(base, cls.line, cls.line, guard)),
                cls.methods if len(others) == 1 else {},
                defined if len(others) == 1 else None,
                cls in instantiated,
                cls not in extended and not cls.declares_abstract,
            )
