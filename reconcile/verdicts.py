"""From evidence to a verdict for each release, and from verdicts to a window."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Literal

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from .snapshot import State

Verdict = Literal["compatible", "incompatible", "unknown"]


def verdict_of(state: State, fails: bool, unchecked: bool) -> Verdict:
    """A release's verdict on one Python.

    `unchecked`: something that was asked about could not be seen.
    """
    if fails:
        return "incompatible"
    return "compatible" if state == "ok" and not unchecked else "unknown"


def combine(verdicts: list[Verdict]) -> Verdict:
    """One release's verdict over several Pythons."""
    if "incompatible" in verdicts:
        return "incompatible"
    return "compatible" if verdicts and "unknown" not in verdicts else "unknown"


def window_of_rows(rows: Iterable[tuple[str, Verdict]]) -> str | None:
    """From versions and verdicts, of which a release has one for each Python."""
    verdicts: defaultdict[Version, list[Verdict]] = defaultdict(list)
    for version, verdict in rows:
        verdicts[Version(version)].append(verdict)
    return window_of({version: combine(found) for version, found in verdicts.items()})


def window_of(verdicts: Mapping[Version, Verdict]) -> str | None:
    """A specifier that holds exactly the compatible releases of those tried."""
    good = sorted(version for version, verdict in verdicts.items() if verdict == "compatible")
    if not good:
        return None
    # Ordered comparisons may not carry a local version.
    first, last = good[0].public, good[-1].public
    bounds = [f"=={first}"] if first == last else [f">={first}", f"<={last}"]
    inside = SpecifierSet(",".join(bounds), prereleases=True)
    holes = [
        version
        for version in sorted(verdicts)
        if version in inside and verdicts[version] != "compatible"
    ]
    return ",".join([*bounds, *(f"!={version}" for version in holes)])
