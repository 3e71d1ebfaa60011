"""What sets the standard library apart from other packages, when code is tried on it."""

from collections.abc import Collection

from reconcile.api import Api, Resolved
from reconcile.snapshot import Snapshot
from reconcile.suggestions import Suggester, look_alikes
from reconcile.symbols import Symbol

from ...support.installed import PYTHON
from ..flow.codebase import Codebase
from ..flow.conditions import OWN_VERSION
from ..flow.references import Negation, Reference, VersionOf, VersionTest, Works, dotted
from ..reading.sources import Source
from .guards import UNRELATED, GuardedEvaluator, Truth
from .values import NOT_OURS, Evaluated, OpenName

# setuptools supplies `distutils` through this hook, and has no folder of that name.
DISTUTILS_HOOK = "_distutils_hack"


class NearbySuggester(Suggester):
    """Suggests only from the same top-level module: `quopri.encodestring` is not base64's."""

    def elsewhere(self, found: Resolved, rest: str = "") -> list[str]:
        top = f"{found.blocker.path.partition('.')[0]}." if found.blocker else None
        return [path for path in super().elsewhere(found, rest) if top and path.startswith(top)]

    def alike(self, found: Resolved) -> list[str]:
        if found.blocker is not None and found.blocker.kind == "class":
            return super().alike(found)
        name = found.missing or ""
        return look_alikes(name, self._beside(name, found.blocker))


class StandardEvaluator(GuardedEvaluator):
    """An evaluator for a package whose names, such as `json` and `Client`, everybody reuses."""

    def __init__(self, api: Api, roots: frozenset[str], platform: str) -> None:
        """It is not told what the program imports, since any library may load a submodule."""
        super().__init__(api, roots, platform)
        self.suggester = NearbySuggester(api)

    def owns(self, path: str) -> bool:
        return path.partition(".")[0] in self._roots

    def _alias(self, path: str) -> Evaluated:
        return NOT_OURS

    def _unbound(self, name: str, modules: list[str]) -> Evaluated:
        return super()._unbound(name, modules) if modules else NOT_OURS

    def _test(self, condition: Reference | None) -> Truth:
        match condition:
            case VersionTest(VersionOf(base), _, bound) if dotted(base) in OWN_VERSION:
                # The snapshot is of one patch release, which may not be the one that is tested for.
                minor = self.api.package.python
                is_finer = (bound or "").startswith(f"{minor}.") and bound != f"{minor}.0"
                truth = super()._test(condition)
                return None if is_finer or truth == UNRELATED else truth
            case VersionTest(VersionOf(base)) if self._is_ours(base):
                return None  # that of SQLite, OpenSSL or the like
            case Negation(Works() as tried) if self._truth(tried) == UNRELATED and any(
                dotted(reference) for reference, _ in tried.tried
            ):
                return None  # a fallback for want of another package, which may well be there
        return super()._test(condition)


def is_standard(roots: Collection[str]) -> bool:
    """Whether these import names are the standard library's. Nothing else can supply `sys`."""
    return "sys" in roots


def evaluator_of(snapshot: Snapshot, other_roots: Collection[str] = ()) -> GuardedEvaluator:
    """An evaluator that suits a snapshot. `other_roots` are the import names of other releases."""
    roots = frozenset((*snapshot.record.roots, *other_roots))
    kind = StandardEvaluator if is_standard(roots) else GuardedEvaluator
    return kind(snapshot.api, roots, snapshot.record.provenance.platform)


def is_by_build(symbol: Symbol, api: Api) -> bool:
    """Whether this build of Python has a compiled name that another build may lack."""
    return api.package.name == PYTHON and symbol.reason == "conditional" and not symbol.file


def platform_name(found: Resolved, api: Api) -> OpenName | None:
    """The name that a standard module lacks here, if another platform may have it."""
    module = found.blocker
    if api.package.name != PYTHON or found.doubt != "assigned" or module is None:
        return None
    return OpenName(f"{module.path}.{found.missing}", False) if module.kind == "module" else None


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
