"""The releases that advice is drawn from."""

from collections.abc import Sequence
from typing import NamedTuple

from reconcile.api import Api

from .questions import Sought


class Ending(NamedTuple):
    """The last release that was seen to have something, and the first that was seen to lack it."""

    last: Api
    first_bad: Api | None = None
    """None if the target still has it."""
    is_exact: bool = False
    """No release lies between them."""


class Chronicle:
    """Some snapshots of one package, oldest first, of which the last is the target.

    If they are `consecutive`, no release lies between two of them.
    """

    def __init__(self, releases: Sequence[Api], consecutive: bool = False) -> None:
        self._releases = releases
        self._consecutive = consecutive
        self.target = releases[-1]
        self.is_installed = True
        """False for another distribution that installing the target does not bring."""

    def seen(self) -> Sequence[Api]:
        """The snapshots that have been looked at, up to the target."""
        return self._releases

    def ending(self, sought: Sought) -> Ending | None:
        """None if no release was seen to have it."""
        first_bad, is_next = None, False
        for api in reversed(self._releases):
            if (presence := sought.presence(api)) == "present":
                return Ending(api, first_bad, self._consecutive and is_next)
            is_next = presence == "absent" or api is self.target
            first_bad = api if is_next else first_bad
        return None

    def deprecated_in(self, sought: Sought, last: Api) -> str | None:
        """The first release to deprecate what `last` does, if the one before it was seen."""
        first = None
        for api in reversed(self._releases) if self._consecutive else ():
            if first and not sought.is_deprecated(api):
                return first.package.version if api.package.format > 2 else None
            first = api if first or api.package.version == last.package.version else None
        return None

    def neighbour(self, path: str, last: Api) -> "Chronicle | None":
        """The releases of the other distribution that has a path; None if they cannot be seen."""
        return None

    def distribution(self, name: str) -> "Chronicle | None":
        """The releases of a distribution that the package points to, if they can be seen."""
        return None
