"""Advice for which the releases that hold the evidence are found, and installed if need be."""

from collections.abc import Iterable, Sequence

from packaging.version import Version

from reconcile.snapshot import Snapshot

from ..config.settings import Settings
from ..snapshots import Snapshots
from .advising import advise
from .bisecting import Bisection
from .models import Advice, Border, Trial
from .questions import Sought
from .shelf import Shelf


class Historian:
    """Looks into packages' other releases, sharing each snapshot between all that it is asked.

    Making one costs nothing. Wherever it takes `known`, those are snapshots of the same package
    that the caller has at hand, such as that of the release which the project ran on.
    """

    def __init__(self, snapshots: Snapshots, settings: Settings) -> None:
        self._snapshots = snapshots
        self._settings = settings
        self._shelves: dict[str, Shelf] = {}

    def border(
        self,
        trial: Trial,
        target: Snapshot,
        known: Iterable[Snapshot] = (),
        forwards: bool = False,
        guesses: Sequence[Version] = (),
    ) -> Border | None:
        """Where something that the target lacks went or, `forwards`, where it arrives."""
        search = Bisection(self._shelf(target, known), trial, guesses, forwards)
        return search.border(Version(target.record.version))

    def advise(
        self,
        path: str,
        target: Snapshot,
        known: Iterable[Snapshot] = (),
        parameter: str | None = None,
    ) -> Advice:
        """What to write on the target for a name or keyword that it lacks or deprecates."""
        sought = Sought(path, parameter)
        if sought.presence(target.api) == "present":
            return advise(path, [target.api], parameter)
        border = self.border(lambda snapshot: sought.presence(snapshot.api), target, known)
        if border is None:
            return advise(path, [target.api], parameter)
        releases = [border.having.api, border.lacking.api, target.api]
        return advise(path, releases, parameter, consecutive=border.is_exact)

    def _shelf(self, target: Snapshot, known: Iterable[Snapshot]) -> Shelf:
        name = target.record.name
        if name not in self._shelves:
            extras = ",".join(target.record.provenance.extras)
            package = self._settings.package(f"{name}[{extras}]" if extras else name)
            self._shelves[name] = Shelf(package, self._snapshots, self._settings)
        for snapshot in (*known, target):
            self._shelves[name].add(snapshot)
        return self._shelves[name]
