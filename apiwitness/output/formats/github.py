"""Findings as GitHub's annotations."""

from collections import Counter

from ...support.redaction import printable
from ...support.words import count, listing
from .results import Results

SHOWN_OF_A_LEVEL = 10
"""GitHub shows no more for one step, and does not say that it left some out."""


def write(results: Results) -> str:
    """A workflow command for each finding, and for each thing that was not checked."""
    lines, levels = [], Counter[str]()
    for annotation in results.annotations:
        finding, level, _ = annotation
        if finding.accepted:
            continue
        title = f"apiwitness {finding.kind}"
        properties = {"file": finding.file, "line": finding.line, "title": title}
        written = ",".join(
            f"{key}={_escaped(str(value), ':,')}" for key, value in properties.items() if value
        )
        lines.append(f"::{level} {written}::{_escaped(annotation.whole_text)}\n")
        levels[level] += 1
    if cut := [count(n, level) for level, n in sorted(levels.items()) if n > SHOWN_OF_A_LEVEL]:
        lines.append(
            f"::notice title=apiwitness::There are {listing(cut)}, and GitHub shows only "
            f"{SHOWN_OF_A_LEVEL} of each level. The log of this step has them all.\n"
        )
    return "".join(lines)


def _escaped(text: str, also: str = "") -> str:
    return "".join(f"%{ord(c):02X}" if c in f"%\r\n{also}" else c for c in printable(text))
