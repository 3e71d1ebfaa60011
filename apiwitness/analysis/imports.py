"""Tell which of a project's declared packages its files use."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace

from reconcile.snapshot import Snapshot

from ..manifests.config.models import PackageConfig
from ..snapshots.finder import PackageFinder
from .binding.guards import under_guard
from .binding.standard import evaluator_of
from .flow.codebase import Codebase
from .flow.references import dotted, is_under
from .problems import Place, Places, Problem

# An installer runs it in an environment of its own.
BUILD_SCRIPT = "setup.py"


def used_packages(
    declared: list[PackageConfig], codebase: Codebase, finder: PackageFinder
) -> list[PackageConfig]:
    """The declared packages that the code imports, or that a document cites."""
    found = finder.find({*codebase.modules, *codebase.dotted_paths} - {""})
    names = {supplier.package for supplier in found.values()}
    documents = [source.text for source in codebase.sources if source.is_document]
    return [
        package
        for package in declared
        if package.name in names
        or any(f"`{package.name.replace('-', '_')}." in text for text in documents)
    ]


def at_imports(
    problem: Problem, roots: Collection[str], codebase: Codebase, beside: Sequence[Snapshot]
) -> Iterator[tuple[Problem, Place]]:
    """The problem of a package that cannot be imported, at each import that is not ready for it.

    The packages `beside` it show which fallbacks never run.
    """
    places, others = Places(codebase.shown_from), list(map(evaluator_of, beside))
    for question, occurrences in codebase.questions.items():
        path = dotted(question.reference) if question.is_import else None
        if not (path and is_under(path, roots)):
            continue
        if any(other.runs(question.guard) is False for other in others):
            continue
        is_certain = not question.guard.conditions  # or it may never run there
        weighed = problem if is_certain else replace(problem, severity="risky")
        for kept in under_guard([weighed], question.guard, is_import=True):
            for source, use in occurrences:
                lines = use.statement_line or use.line, use.last_line
                if source.path.name != BUILD_SCRIPT and not source.ignores(kept.kind, *lines):
                    yield kept, places.at(source, use.line)


def doubtful_imports(codebase: Codebase) -> set[str]:
    """The imported paths that the project may do without, or find on its own `sys.path`."""
    own = {part for source in codebase.sources for part in source.path.with_suffix("").parts[-2:]}
    needed = {
        dotted(question.reference)
        for question in codebase.questions
        if question.is_import and not (question.guard.caught or question.guard.conditions)
    }
    return {
        path
        for path in run_time_imports(codebase)
        if path not in needed or path.partition(".")[0] in own
    }


def from_own_folders(paths: Iterable[str], codebase: Codebase) -> set[str]:
    """Those that name a module in a folder of the project's that has no `__init__.py`.

    An installed package of that name would win, so ask only once none was found.
    """
    modules = (source.path.with_suffix("") for source in codebase.sources if not source.is_document)
    held = {(m.parent if m.name == "__init__" else m).parts[-2:] for m in modules}
    return {path for path in paths if tuple(path.split(".")[:2]) in held}


def run_time_imports(codebase: Codebase) -> set[str]:
    """The libraries' paths that are imported, but for those that only a build script imports."""
    return {
        path
        for question, occurrences in codebase.questions.items()
        if question.is_import and (path := dotted(question.reference))
        if any(source.path.name != BUILD_SCRIPT for source, _ in occurrences)
    }
