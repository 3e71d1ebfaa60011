"""Judge releases by the code that a project ships, without its tests and documents."""

import os
import re
from pathlib import Path

from ...analysis.models import Finding
from ...analysis.problems import NOT_CHECKED
from ...findings.models import PackageReport, ReleaseReport
from ...manifests.config.settings import Settings

SIDE_FOLDER = re.compile(r"(?i)test(s|ing)?|docs?|examples?|samples|benchmarks?")
SIDE_FILE = re.compile(
    r"(?i)(test_.*|.*_test|tests|conftest|noxfile|setup)\.py|.*\.(md|markdown|mdx|qmd|rst)"
)


def is_shipped(file: Path, project: Path) -> bool:
    """By its name and folders. Inside a package only `tests` is set aside, not `testing`."""
    folder = project
    for name in Path(os.path.relpath(file, project)).parts[:-1]:
        if name == "tests" or (
            SIDE_FOLDER.fullmatch(name) and not (folder / "__init__.py").exists()
        ):
            return False
        folder /= name
    return not SIDE_FILE.fullmatch(file.name)


def as_shipped(report: PackageReport, settings: Settings) -> PackageReport:
    """The report with only the findings in shipped code and of a command, and their verdicts."""
    files = {finding.file for finding in report.findings if finding.file}
    aside = {file for file in files if not is_shipped(settings.shown_from / file, settings.project)}
    findings = [f for f in report.findings if f.grounds == "run" or f.file not in aside]
    releases = tuple(_judged(release, findings) for release in report.releases)
    return report.model_copy(update={"findings": tuple(findings), "releases": releases})


def _judged(release: ReleaseReport, findings: list[Finding]) -> ReleaseReport:
    own = [finding for finding in findings if release.version in finding.releases]
    if release.verdict != "incompatible" or any(f.severity == "breaking" for f in own):
        return release
    is_seen = release.state == "ok" and all(finding.kind != NOT_CHECKED for finding in own)
    return release.model_copy(update={"verdict": "compatible" if is_seen else "unknown"})
