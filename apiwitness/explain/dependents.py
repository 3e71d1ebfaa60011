"""The package that holds a failing line, and a later release of it that copes."""

import bisect
import contextlib
import re

from packaging.version import Version

from reconcile.snapshot import Snapshot

from ..analysis import check_snippets
from ..errors import ApiwitnessError
from ..render.words import code
from .models import Dependent
from .releases import Releases
from .suspicions import Suspicion

MOST_FILES = 30


def dependent_of(
    name: str, suspicion: Suspicion, bad: Snapshot | None, releases: Releases
) -> Dependent:
    """`bad` is the release of the other package that later ones of this are to work with."""
    version = releases.scene.listing.pins.get(name)
    with contextlib.suppress(ApiwitnessError):  # the cause stands without it
        if bad and suspicion.kind in ("name", "keyword"):
            return _coping(name, version, _Usage(name, suspicion, bad, releases), releases)
    return Dependent(name=name, version=version)


class _Usage:
    """Whether a release's source still asks for what is gone."""

    def __init__(self, name: str, suspicion: Suspicion, bad: Snapshot, releases: Releases) -> None:
        self.word = suspicion.parameter or suspicion.path.rpartition(".")[2]
        self.bad = bad
        self._name = name
        self._releases = releases

    def mentions(self, version: Version) -> list[str]:
        pattern = re.compile(rf"\b{re.escape(self.word)}\b")
        return list(filter(pattern.search, self._releases.sources(self._name, str(version))))

    def breaks(self, version: Version) -> bool:
        """Unlike a mention, this leaves out the uses that have a fallback or a version test."""
        texts = self.mentions(version)
        results = check_snippets([("", text) for text in texts[:MOST_FILES]], self.bad)
        found = (f for result in results for f in result.findings if f.severity == "breaking")
        return len(texts) > MOST_FILES or any(
            self.word in (finding.parameter, *finding.path.split(".")) for finding in found
        )


def _coping(name: str, version: str | None, usage: _Usage, releases: Releases) -> Dependent:
    later = releases.versions(name, releases.scene.python)
    later = [other for other in later if other > Version(version)] if version else later[-1:]
    # A clean check says something only if the same check finds the fault in the failing release.
    is_found = version is not None and bool(later) and usage.breaks(Version(version))
    is_mentioned = is_found or not version or bool(later and usage.mentions(Version(version)))

    def copes(other: Version) -> bool:
        with contextlib.suppress(ApiwitnessError):
            return not (usage.breaks(other) if is_found else usage.mentions(other))
        return False

    if not (later and is_mentioned and copes(later[-1])):
        return Dependent(name=name, version=version)
    first = later[bisect.bisect_left(later, True, hi=len(later) - 1, key=copes)]
    against = f"{usage.bad.record.name} {usage.bad.record.version}"
    evidence = (
        f"Its source has no use of {code(usage.word)} that breaks on {against}."
        if is_found
        else f"Its source does not mention {code(usage.word)}."
    )
    return Dependent(name=name, version=version, copes=str(first), evidence=evidence)
