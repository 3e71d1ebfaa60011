"""Correct a declared range by what was found in the code that the project ships."""

from collections.abc import Sequence

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from reconcile.requirements import spell_specifier

from ...analysis.flow.codebase import Codebase
from ...analysis.models import Finding
from ...analysis.problems import NOT_CHECKED
from ...findings.models import Bounds, PackageReport, ReleaseReport
from ...findings.ranges.conflicts import CONFLICT
from ...support.files import shown_path


def as_shipped(report: PackageReport, codebase: Codebase) -> PackageReport:
    """The report with only the findings in shipped code and of a command, and their verdicts."""
    sources = (source for source in codebase.sources if source.role != "shipped")
    aside = {shown_path(source.path, codebase.shown_from) for source in sources}
    findings = [f for f in report.findings if f.grounds == "run" or f.file not in aside]
    releases = tuple(_judged(release, findings) for release in report.releases)
    return report.model_copy(update={"findings": tuple(findings), "releases": releases})


def _judged(release: ReleaseReport, findings: list[Finding]) -> ReleaseReport:
    own = [finding for finding in findings if release.version in finding.releases]
    # No bound is needed against a release that no installer would pick.
    is_broken = any(f.severity == "breaking" and f.kind != CONFLICT for f in own)
    if release.verdict != "incompatible" or is_broken:
        return release
    is_seen = release.state == "ok" and all(f.kind not in (NOT_CHECKED, CONFLICT) for f in own)
    return release.model_copy(update={"verdict": "compatible" if is_seen else "unknown"})


def corrected_bounds(declared: str, releases: Sequence[ReleaseReport]) -> Bounds | None:
    """None if no release in the range is incompatible. What is unknown is left in."""
    specifier = SpecifierSet(declared)
    inside = [
        release
        for release in releases
        if release.counts and specifier.contains(release.version, prereleases=True)
    ]
    bad = sorted(
        {Version(release.version) for release in inside if release.verdict == "incompatible"}
    )
    good = sorted(
        {Version(release.version) for release in inside if release.verdict == "compatible"}
        - set(bad)
    )
    if not bad:
        return None
    if not good:
        return Bounds(declared=declared, wrong=(), specifier=None)
    later = [version for version in bad if version > good[-1]]
    lower = [f">={good[0].public}"] if bad[0] < good[0] else []
    # `<2.0.post1` would shut out 2.0 for some installers, and `<=` says it plainly.
    upper = (
        [
            f"<={good[-1].public}"
            if later[0].base_version == good[-1].base_version
            else f"<{later[0].public}"
        ]
        if later
        else []
    )
    holes = [f"!={version}" for version in bad if good[0] < version < good[-1]]
    replaced = (*((">",) if lower else ()), *(("<",) if upper else ()))
    kept = [str(part) for part in specifier if not part.operator.startswith(replaced)]
    wrong = [
        name for name, parts in (("lower", lower), ("upper", upper), ("inner", holes)) if parts
    ]
    return Bounds(
        declared=declared,
        wrong=tuple(wrong),
        specifier=spell_specifier(SpecifierSet(",".join([*kept, *lower, *upper, *holes]))),
    )
