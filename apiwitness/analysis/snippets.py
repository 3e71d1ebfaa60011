"""Check pieces of code that are in no file against one release."""

import ast
from collections.abc import Sequence
from pathlib import Path

from reconcile.snapshot import Snapshot
from reconcile.symbols import Frozen
from reconcile.verdicts import Verdict, verdict_of

from .binding.guards import GuardedEvaluator
from .examining import CodebaseExaminer
from .flow.codebase import link_sources
from .models import Finding
from .problems import Examined, gather_findings
from .reading.sources import Source
from .reading.syntax import parse_fragment

# No module of the user's is to be found from here.
NOWHERE = Path("/apiwitness snippets")


class SnippetResult(Frozen):
    """What one release says to one piece of code."""

    verdict: Verdict
    findings: tuple[Finding, ...]
    checked: int
    unresolved: int
    unread: tuple[int, ...]
    """Lines that are not valid Python."""


def is_code(text: str) -> bool:
    """Whether a text is Python that calls or imports something."""
    tree, _, skipped = parse_fragment(text)
    return not any(skipped) and any(
        isinstance(node, ast.Call | ast.Import | ast.ImportFrom) for node in ast.walk(tree)
    )


def check_snippets(snippets: Sequence[tuple[str, str]], snapshot: Snapshot) -> list[SnippetResult]:
    """Check each pair of context and code. The context only supplies names."""
    roots = frozenset(snapshot.api.package.roots)
    release = GuardedEvaluator(snapshot.api, roots, snapshot.record.provenance.platform)
    return [_check(before, code, release) for before, code in snippets]


def _check(before: str, code: str, release: GuardedEvaluator) -> SnippetResult:
    package = release.api.package
    context = parse_fragment(before).tree
    tree, _, skipped = parse_fragment(code.replace("\0", ""))
    text = f"{code}\n# {' '.join(package.roots)}"
    source = Source(
        NOWHERE / "snippet.py",
        text,
        [ast.increment_lineno(context, -1_000_000), tree],
        is_fragment=True,
    )
    examiner = CodebaseExaminer(link_sources([source], NOWHERE, NOWHERE), package.roots)
    examined = Examined()
    examiner.examine_release(release, examined)
    examiner.conclude()
    findings = [
        f.model_copy(update={"file": None})
        for f in gather_findings([(package.version, examined)])
        if (f.line or 0) > 0
    ]
    unread = tuple(sorted(set(filter(None, skipped))))
    fails = any(finding.severity == "breaking" for finding in findings)
    return SnippetResult(
        verdict=verdict_of("ok", fails, examined.unchecked or bool(unread) or bool(source.problem)),
        findings=tuple(findings),
        checked=examiner.uses.checked,
        unresolved=examiner.uses.unresolved,
        unread=unread,
    )
