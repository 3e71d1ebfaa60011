"""Verdicts as JUnit test cases."""

from collections.abc import Iterable
from itertools import groupby
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from ...findings.ranges.tested import function_of
from ...findings.wording import place_of
from ...snapshots.store.runs import FailedTest
from ...support.redaction import printable
from .results import Annotation, Results, Row

COUNTS = {"failures": "failure", "errors": "error", "skipped": "skipped"}


def write(results: Results) -> str:
    """A suite for each package with a case for each release and for each test that fails on it,
    and a suite for what was not checked."""
    root = Element("testsuites", name="apiwitness")
    for package, rows in groupby(results.rows, lambda row: row.package):
        suite = SubElement(root, "testsuite", name=package)
        for row in rows:
            case = SubElement(suite, "testcase", classname=package, name=row.label)
            if row.verdict != "compatible":
                tag = "failure" if row.verdict == "incompatible" else "error"
                why = SubElement(case, tag if row.counts else "skipped")
                why.set("message", printable(row.reason))
                why.text = _text(row.annotations)
            for failure in row.failures:
                _add_failure(suite, row, failure)
    if results.unchecked:
        suite = SubElement(root, "testsuite", name="not checked")
        for entry in results.unchecked:
            case = SubElement(
                suite, "testcase", classname="not checked", name=printable(entry.path)
            )
            SubElement(
                case, "error" if entry.decisive else "skipped", message=printable(entry.text)
            )
    for suite in root:
        suite.set("tests", str(len(suite)))
        for attribute, tag in COUNTS.items():
            suite.set(attribute, str(len(suite.findall(f"*/{tag}"))))
    indent(root)
    content: bytes = tostring(root, encoding="us-ascii", xml_declaration=True)
    return content.decode() + "\n"


def _add_failure(suite: Element, row: Row, failure: FailedTest) -> None:
    """It fails the report only if the release is to blame, and has a say in the exit code."""
    where = {"file": failure.file, "line": failure.line, "name": failure.test or "the command"}
    case = SubElement(suite, "testcase", classname=f"{row.package} {row.label}")
    case.attrib.update({key: printable(str(value)) for key, value in where.items() if value})
    why = SubElement(case, "failure" if failure.blamed and row.counts else "skipped")
    traced = "" if failure.blamed else ", but that was not traced to this release"
    why.set("message", printable(f"Fails {failure.brief}{traced}."))
    if why.tag == "failure" and failure.exception:
        why.set("type", failure.exception)
    why.text = _text(
        each
        for each in row.annotations
        if failure.test in map(function_of, (*each.finding.tests, each.finding.path))
    )


def _text(annotations: Iterable[Annotation]) -> str:
    lines = (f"{place_of(a.finding)}: {a.finding.severity}: {a.whole_text}" for a in annotations)
    return printable("\n".join(lines))
