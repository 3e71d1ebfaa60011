"""What sets the standard library apart from other packages, when code is tried on it."""

from collections.abc import Collection

from reconcile.snapshot import Snapshot

from .binding.guards import GuardedEvaluator
from .binding.standard import StandardEvaluator
from .flow.codebase import Codebase
from .reading.sources import Source

# setuptools supplies `distutils` through this hook, and has no folder of that name.
DISTUTILS_HOOK = "_distutils_hack"


def is_standard(roots: Collection[str]) -> bool:
    """Whether these import names are the standard library's. Nothing else can supply `sys`."""
    return "sys" in roots


def evaluator_of(snapshot: Snapshot, other_roots: Collection[str] = ()) -> GuardedEvaluator:
    """An evaluator that suits a snapshot. `other_roots` are the import names of other releases."""
    roots = frozenset((*snapshot.record.roots, *other_roots))
    kind = StandardEvaluator if is_standard(roots) else GuardedEvaluator
    return kind(snapshot.api, roots, snapshot.record.provenance.platform)


def supplied_otherwise(codebase: Codebase, by_packages: Collection[str]) -> set[str]:
    """The top-level modules that can be imported even where Python has none of that name.

    The project's own count wherever they are, since it may put their folder on `sys.path`.
    """
    paths = {source.path for source in codebase.sources if source.path.suffix == ".py"}
    packages = {path.parent for path in paths if path.stem == "__init__"}
    own = {
        module.stem
        for module in (*paths, *packages)
        if not (module.parent / "__init__.py").is_file()
    }
    return {*own, *by_packages, *(["distutils"] if DISTUTILS_HOOK in by_packages else [])}


def is_built_with_setuptools(source: Source, path: str) -> bool:
    """Whether it is a use of `distutils` in `setup.py`, or in a file that imports setuptools."""
    return path.partition(".")[0] == "distutils" and (
        source.path.name == "setup.py" or source.may_import(["setuptools"])
    )
