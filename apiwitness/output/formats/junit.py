"""Verdicts as JUnit test cases."""

from itertools import groupby
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from ...findings.wording import place_of
from ...support.redaction import printable
from .results import Results

COUNTS = {"failures": "failure", "errors": "error", "skipped": "skipped"}


def write(results: Results) -> str:
    """A suite for each package with a case for each release, and one for what was not checked."""
    root = Element("testsuites", name="apiwitness")
    for package, rows in groupby(results.rows, lambda row: row.package):
        suite = SubElement(root, "testsuite", name=package)
        for row in rows:
            case = SubElement(suite, "testcase", classname=package, name=row.label)
            if row.verdict != "compatible":
                tag = "failure" if row.verdict == "incompatible" else "error"
                lines = (f"{place_of(f)}: {f.severity}: {text}" for f, _, text in row.annotations)
                why = SubElement(case, tag if row.counts else "skipped")
                why.set("message", printable(row.reason))
                why.text = printable("\n".join(lines))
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
