"""Follow references, and decide conditions, in a release of the standard library."""

from reconcile.api import Api, Resolved
from reconcile.suggestions import Suggester, look_alikes

from ..flow.references import Negation, Reference, VersionOf, VersionTest, Works, dotted
from ..flow.versions import OWN_VERSION
from .guards import UNRELATED, GuardedEvaluator, Truth
from .values import NOT_OURS, Evaluated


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
