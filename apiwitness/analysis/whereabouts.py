"""Say which other release has what one release lacks."""

from collections.abc import Callable, Collection, Iterable
from functools import cache

from reconcile.api import Api

from .hints import Availability


class Whereabouts:
    """The releases whose API is known, oldest first. One is opened only if it is asked about."""

    def __init__(self, versions: Iterable[str], api_of: Callable[[str], Api]) -> None:
        self._versions = list(versions)
        self._api_of = cache(api_of)

    def availability(
        self, path: str, failing: Collection[str], troubled: Collection[str]
    ) -> Availability | None:
        """Where a use that is `failing` works. `troubled` releases have any problem with it."""
        versions = self._versions
        if all(version in failing for version in versions):
            return Availability("never") if len(versions) > 1 else None
        end = max((at + 1 for at, version in enumerate(versions) if version in failing), default=0)

        def first_having(candidates: Iterable[str]) -> str | None:
            return next((v for v in candidates if v not in troubled and self._has(v, path)), None)

        earlier, later = first_having(reversed(versions[:end])), first_having(versions[end:])
        if later:
            return Availability("back" if earlier else "arrives", later)
        return Availability("last", earlier) if earlier else None

    def _has(self, version: str, path: str) -> bool:
        # Having no problem is not enough: a release that lacks a class has none with its members.
        found = self._api_of(version).resolve(path)
        return found.presence == "present" or bool(found.symbol and found.symbol.exists)
