"""Findings as a SARIF log, for code scanning."""

import json
from importlib.metadata import version
from typing import Any
from urllib.parse import quote

from ...analysis.kinds import KINDS
from ...analysis.models import Finding
from ...support.redaction import printable
from .results import Results

SARIF_SCHEMA = "https://json.schemastore.org/sarif-2.1.0.json"
REGION = ("startLine", "startColumn", "endLine", "endColumn")


def write(found: Results) -> str:
    """A result for each finding, and for each thing that was not checked."""
    results: list[dict[str, Any]] = []
    for finding, level, said in found.annotations:
        text = printable(said)
        # SARIF gives braces and brackets a meaning in messages.
        plain = text.replace("{", "{{").replace("}", "}}").replace("[", "\\[").replace("]", "\\]")
        # GitHub refuses the whole log for one result without a place.
        file = finding.file or found.project_file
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
        "invocations": [{"executionSuccessful": not found.is_unknown}],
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
