"""Findings in the forms that CI systems read: GitHub annotations, SARIF and JUnit."""

import json
from collections.abc import Iterable, Iterator
from importlib.metadata import version
from itertools import chain
from pathlib import Path
from typing import Any
from urllib.parse import quote
from xml.etree import ElementTree

from ..analysis.kinds import KINDS
from ..analysis.models import Finding
from ..commands.check.text import explain
from ..findings.models import PackageReport, Report, is_supported
from ..manifests.config.settings import Settings
from ..support.files import shown_path
from ..support.redaction import printable
from .findings import place_of

SARIF_SCHEMA = "https://json.schemastore.org/sarif-2.1.0.json"
REGION = ("startLine", "startColumn", "endLine", "endColumn")
PROJECT_FILES = ("pyproject.toml", "requirements.txt", "setup.py", "setup.cfg", "Pipfile")


def project_file(settings: Settings, sources: Iterable[Path]) -> str:
    """Where to show a finding that is in no file, such as a command's failure."""
    usual = [settings.project / name for name in PROJECT_FILES]
    files = chain(usual, [settings.config_file], sources)
    found = next((file for file in files if file and file.is_file()), usual[0])
    return shown_path(found, settings.shown_from)


def _findings(report: Report) -> Iterator[tuple[Finding, str, str]]:
    """Each with its level and text. A break outside the supported range fails nothing."""
    for package in report.packages:
        for finding in package.findings:
            matters = any(
                is_supported(release, package.supports) is not False for release in finding.releases
            )
            level = "error" if finding.severity == "breaking" and matters else "warning"
            yield finding, level, printable(explain(finding, package))
    for file in report.packages[0].unreadable if report.packages else ():
        finding = Finding(
            kind="unreadable",
            severity="risky",
            path=file.file,
            file=file.file,
            releases=(),
            message=file.reason,
        )
        yield finding, "warning", printable(f"Not checked: {file.reason}.")


def to_github(report: Report) -> str:
    """The findings as GitHub's annotations."""

    def escaped(text: str, also: str = "") -> str:
        return "".join(f"%{ord(c):02X}" if c in f"%\r\n{also}" else c for c in printable(text))

    lines = []
    for finding, level, text in _findings(report):
        properties = {
            "file": finding.file,
            "line": finding.line,
            "title": f"apiwitness {finding.kind}",
        }
        written = ",".join(
            f"{key}={escaped(str(value), ':,')}" for key, value in properties.items() if value
        )
        lines.append(f"::{level} {written}::{escaped(text)}\n")
    for package in report.packages:
        for release in package.releases:
            if release.state != "ok":
                text = escaped(f"{package.name} {release.version}: {release.reason}")
                lines.append(f"::warning title=apiwitness {release.state}::{text}\n")
    return "".join(lines)


def to_sarif(report: Report) -> str:
    """The findings as a SARIF log."""
    results: list[dict[str, Any]] = []
    for finding, level, text in _findings(report):
        # SARIF gives braces and brackets a meaning in messages.
        plain = text.replace("{", "{{").replace("}", "}}").replace("[", "\\[").replace("]", "\\]")
        # GitHub refuses the whole log for one result without a place.
        file = finding.file or report.project_file
        place = {
            "artifactLocation": {"uri": quote(file, errors="replace")},
            "region": {"startLine": finding.line or 1},
        }
        results.append(
            {
                "ruleId": finding.kind,
                "level": level,
                "message": {"text": plain},
                "locations": [{"physicalLocation": place}],
                "properties": {"path": finding.path, "releases": finding.releases},
                **(
                    {"fixes": [_fix(finding, place["artifactLocation"])]}
                    if finding.suggestions
                    else {}
                ),
            }
        )
    rules = [
        {"id": kind, "shortDescription": {"text": KINDS[kind].summary}}
        for kind in sorted({r["ruleId"] for r in results})
    ]
    run = {
        "tool": {
            "driver": {"name": "apiwitness", "version": version("apiwitness"), "rules": rules}
        },
        "invocations": [{"executionSuccessful": report.standing != "unknown"}],
        "columnKind": "unicodeCodePoints",
        "results": results,
    }
    return json.dumps({"$schema": SARIF_SCHEMA, "version": "2.1.0", "runs": [run]}, indent=2) + "\n"


def _fix(finding: Finding, file: object) -> dict[str, Any]:
    replacements = [
        {
            "deletedRegion": dict(zip(REGION, (*edit.start, *edit.end), strict=True)),
            "insertedContent": {"text": edit.text},
        }
        for edit in finding.suggestions
    ]
    return {
        "description": {"text": f"Write {finding.replacement} instead."},
        "artifactChanges": [{"artifactLocation": file, "replacements": replacements}],
    }


def to_junit(report: Report) -> str:
    """Each release as a JUnit test case."""
    root = ElementTree.Element("testsuites", name="apiwitness")
    root.extend(map(_suite, report.packages))
    ElementTree.indent(root)
    content: bytes = ElementTree.tostring(root, encoding="us-ascii", xml_declaration=True)
    return content.decode() + "\n"


def _suite(package: PackageReport) -> ElementTree.Element:
    """One test case for each release."""
    suite = ElementTree.Element("testsuite", name=package.name, tests=str(len(package.releases)))
    for release in package.releases:
        case = ElementTree.SubElement(
            suite,
            "testcase",
            classname=package.name,
            name=f"{release.version} on Python {release.python}",
        )
        if release.verdict != "compatible":
            tag = (
                "skipped"
                if release.supported is False or not release.counts
                else "failure"
                if release.verdict == "incompatible"
                else "error"
            )
            lines = [
                f"{place_of(f)}: {f.severity}: {explain(f, package)}"
                for f in package.findings
                if release.version in f.releases
            ]
            ElementTree.SubElement(case, tag, message=printable(release.reason)).text = printable(
                "\n".join(lines)
            )
    for attribute, tag in (("failures", "failure"), ("errors", "error"), ("skipped", "skipped")):
        suite.set(attribute, str(len(suite.findall(f"*/{tag}"))))
    return suite
