"""Findings as GitHub's annotations."""

from ...support.redaction import printable
from .results import Results


def write(results: Results) -> str:
    """A workflow command for each finding, and for each thing that was not checked."""
    lines = []
    for finding, level, text in results.annotations:
        title = f"apiwitness {finding.kind}"
        properties = {"file": finding.file, "line": finding.line, "title": title}
        written = ",".join(
            f"{key}={_escaped(str(value), ':,')}" for key, value in properties.items() if value
        )
        lines.append(f"::{level} {written}::{_escaped(text)}\n")
    return "".join(lines)


def _escaped(text: str, also: str = "") -> str:
    return "".join(f"%{ord(c):02X}" if c in f"%\r\n{also}" else c for c in printable(text))
