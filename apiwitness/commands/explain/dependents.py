"""The package that holds a failing line, and a later release of it that copes."""

import bisect
import contextlib
from collections.abc import Callable

from packaging.version import Version

from reconcile.snapshot import Snapshot

from ...analysis.snippets import check_snippets
from ...support.errors import ApiwitnessError
from ...support.words import code
from .models import Dependent
from .releases import Releases, spread
from .suspicions import Suspicion

MOST_FILES = 30


def dependent_of(
    name: str, suspicion: Suspicion, bad: Snapshot | None, releases: Releases
) -> Dependent:
    """`bad` is the release of the other package that later ones of this are to work with."""
    version = releases.scene.listing.pins.get(name)
    copes = evidence = None
    with contextlib.suppress(ApiwitnessError):  # the cause stands without it
        if bad and suspicion.kind in ("name", "keyword"):
            copes, evidence = _coping(name, version, suspicion.word, bad, releases) or (None, None)
    return Dependent(name=name, version=version, copes=copes, evidence=evidence)


def _coping(
    name: str, version: str | None, word: str, bad: Snapshot, releases: Releases
) -> tuple[str, str] | None:
    """The first later release that copes, and what shows that."""

    def mentions(other: Version) -> bool:
        return bool(releases.mentions(name, str(other), word))

    def breaks(other: Version) -> bool:
        """Unlike a mention, this leaves out the uses that have a fallback or a version test."""
        texts = releases.mentions(name, str(other), word)
        results = check_snippets([("", text) for text in texts[:MOST_FILES]], bad)
        found = (f for result in results for f in result.findings if f.severity == "breaking")
        return len(texts) > MOST_FILES or any(
            word in (f.parameter, *f.path.split(".")) for f in found
        )

    versions = releases.versions(name, releases.scene.python)
    failing = [Version(version)] if version else [*versions[-1:], *spread(versions)]
    against = f"{bad.record.name} {bad.record.version}"
    for has_fault, evidence in (
        (breaks, f"Its source has no use of {code(word)} that breaks on {against}."),
        (mentions, f"Its source does not mention {code(word)}."),
    ):
        # To find no fault says something only if the same test finds it in a failing release.
        if start := next((one for one in failing if _seen(has_fault, one)), None):
            later = [other for other in versions if other > start]

            def copes(other: Version, test: Callable[[Version], bool] = has_fault) -> bool:
                return _seen(test, other) is False

            if not (later and copes(later[-1])):
                return None
            return str(
                later[bisect.bisect_left(later, True, hi=len(later) - 1, key=copes)]
            ), evidence
    return None


def _seen(test: Callable[[Version], bool], version: Version) -> bool | None:
    """None for a release that cannot be read."""
    with contextlib.suppress(ApiwitnessError):
        return test(version)
    return None
