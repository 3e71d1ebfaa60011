"""Check files against real snapshots in this process, with nothing installed."""

import functools
import re
import textwrap
from pathlib import Path
from types import SimpleNamespace

from packaging.version import Version

from apiwitness.analysis.examining import CodebaseExaminer
from apiwitness.analysis.flow.codebase import read_codebase
from apiwitness.analysis.problems import Examined, gather_findings
from apiwitness.snapshots.history import History
from reconcile.verdicts import verdict_of

from . import library
from .witnesses import IN_PART, in_part, snapshot_of

MARK = re.compile(r"# ([a-z-]+)(\??) ([\d. ]+)$")


@functools.cache
def library_releases():
    """The two snapshots of `tests.support.library`."""
    return snapshot_of(library.OLD, version="1.0"), snapshot_of(library.NEW, version="2.0")


def write_files(folder, files):
    for name, text in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else textwrap.dedent(text).encode())


def check_files(
    folder, files, releases=None, paths=(".",), installed=None, others=(), baseline=None, untried=()
):
    """The findings, the verdicts and the report's other fields, after writing `files`."""
    write_files(folder, files)
    releases = releases or library_releases()
    codebase = read_codebase([Path(path) for path in paths], folder, folder)
    result = _check(codebase, releases, installed, others, baseline, untried)
    if IN_PART:
        parts = [in_part(release, codebase.dotted_paths) for release in releases]
        partly = _check(codebase, parts, installed, others, baseline, untried)
        sides = [*result.findings, *partly.findings]
        odd = [(f.line, f.message, f.hint, f.releases) for f in sides if sides.count(f) % 2]
        assert (partly.findings, partly.verdicts) == (result.findings, result.verdicts), odd
    return result


def _check(codebase, releases, installed, others, baseline, untried):
    roots = [root for release in releases for root in release.record.roots]
    examiner = CodebaseExaminer(codebase, roots, installed, lambda: others, lambda _: baseline)
    examined = {release.record.version: Examined() for release in releases}
    for release in releases:
        examiner.examine(release, examined[release.record.version])
    examiner.conclude()
    apis = {Version(r.record.version): lambda r=r: r.api for r in releases}
    findings = gather_findings(
        list(examined.items()), History(apis, [*apis, *map(Version, untried)])
    )
    return SimpleNamespace(
        findings=findings,
        problems=[problem for each in examined.values() for problem in each.problems],
        places={(finding.file, finding.line) for finding in findings},
        verdicts=[verdict_of("ok", each.fails, each.unchecked) for each in examined.values()],
        unfollowed=examiner.unfollowed(),
        uses=examiner.uses,
        **examiner.report_fields(),
    )


def marks_in(text):
    """The findings that a text expects: `# KIND RELEASE…`, with `?` after a risky kind."""
    marks = ((number, MARK.search(line)) for number, line in enumerate(text.split("\n"), 1))
    return {
        (number, mark[1], "risky" if mark[2] else "breaking", release)
        for number, mark in marks
        if mark
        for release in mark[3].split()
    }


def marked_findings(result, name):
    """One file's findings, as `marks_in` gives them."""
    findings = (finding for finding in result.findings if finding.file == name)
    return {(f.line, f.kind, f.severity, release) for f in findings for release in f.releases}


def notebook(*cells):
    """The JSON object of a notebook with these (kind, text) cells."""
    body = [
        {"cell_type": kind, "metadata": {}, "source": text.splitlines(keepends=True)}
        for kind, text in cells
    ]
    return {"cells": body, "nbformat": 4}
