"""Findings as a SARIF log, for code scanning."""

import json
from importlib.metadata import version
from typing import Any
from urllib.parse import quote

from ...analysis.kinds import KINDS
from ...analysis.kinds.kind import Kind
from ...analysis.models import Finding
from ...support.redaction import printable
from .results import Annotation, Results

SARIF_SCHEMA = "https://json.schemastore.org/sarif-2.1.0.json"
REGION = ("startLine", "startColumn", "endLine", "endColumn")
SEEN = ("grounds", "before", "after", "tests")
HELP = (
    "Each result's message names the releases that it holds on, and the next step if one is known. "
    "For the whole report, run the same command with `--format text --details`."
)


def write(found: Results) -> str:
    """A result for each finding, and for each thing that was not checked."""
    results = [_result(annotation, found.project_file) for annotation in found.annotations]
    rules = [_rule(KINDS[kind]) for kind in sorted({result["ruleId"] for result in results})]
    run = {
        "tool": {
            "driver": {"name": "apiwitness", "version": version("apiwitness"), "rules": rules}
        },
        "invocations": [{"executionSuccessful": not found.is_unknown}],
        "columnKind": "unicodeCodePoints",
        "results": results,
    }
    return json.dumps({"$schema": SARIF_SCHEMA, "version": "2.1.0", "runs": [run]}, indent=2) + "\n"


def _rule(kind: Kind) -> dict[str, Any]:
    advice = f"{kind.description} {HELP}"
    return {
        "id": kind.name,
        "shortDescription": {"text": _plain(kind.summary)},
        "fullDescription": {"text": _plain(kind.description)},
        "help": {"text": _plain(advice), "markdown": _plain(advice)},
        "defaultConfiguration": {"level": "error" if kind.severity == "breaking" else "warning"},
    }


def _result(annotation: Annotation, project_file: str) -> dict[str, Any]:
    finding = annotation.finding
    # GitHub refuses the whole log for one result without a place.
    file = {"uri": quote(finding.file or project_file, errors="replace")}
    seen = {key: value for key in SEEN if (value := getattr(finding, key))}
    suppression = {"kind": "external", "justification": finding.accepted}
    return {
        "ruleId": finding.kind,
        "level": annotation.level,
        "message": {"text": _plain(printable(annotation.whole_text))},
        "locations": [{"physicalLocation": {"artifactLocation": file, "region": _region(finding)}}],
        "properties": {"path": finding.path, "releases": finding.releases, **seen},
        **({"suppressions": [suppression]} if finding.accepted else {}),
        **({"fixes": [_fix(finding, file)]} if finding.suggestions else {}),
    }


def _plain(text: str) -> str:
    """SARIF gives braces and brackets a meaning in messages."""
    return text.replace("{", "{{").replace("}", "}}").replace("[", "\\[").replace("]", "\\]")


def _region(finding: Finding) -> dict[str, int]:
    """The part of the line that has the use, else the whole line.

    An extent counts the bytes of the code as it was parsed. Those are the file's characters only
    in an ASCII line of a Python file.
    """
    region = {"startLine": (line := finding.line or 1)}
    if (
        finding.extents
        and (finding.file or "").endswith(".py")
        and (finding.source or "").isascii()
    ):
        first, start, last, end = finding.extents[0]
        region |= {"startColumn": start + 1 if first == line else 1, "endLine": line}
        region |= {"endColumn": end + 1} if last == line else {}
    return region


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
