"""Judge releases by the code that a project ships, without its tests and documents."""

from ...analysis.models import Finding
from ...analysis.problems import NOT_CHECKED
from ...analysis.reading.discovery import role_of
from ...findings.models import PackageReport, ReleaseReport
from ...manifests.config.settings import Settings


def as_shipped(report: PackageReport, settings: Settings) -> PackageReport:
    """The report with only the findings in shipped code and of a command, and their verdicts."""
    files = {finding.file for finding in report.findings if finding.file}
    aside = {
        file for file in files if role_of(settings.shown_from / file, settings.project) != "shipped"
    }
    findings = [f for f in report.findings if f.grounds == "run" or f.file not in aside]
    releases = tuple(_judged(release, findings) for release in report.releases)
    return report.model_copy(update={"findings": tuple(findings), "releases": releases})


def _judged(release: ReleaseReport, findings: list[Finding]) -> ReleaseReport:
    own = [finding for finding in findings if release.version in finding.releases]
    if release.verdict != "incompatible" or any(f.severity == "breaking" for f in own):
        return release
    is_seen = release.state == "ok" and all(finding.kind != NOT_CHECKED for finding in own)
    return release.model_copy(update={"verdict": "compatible" if is_seen else "unknown"})
