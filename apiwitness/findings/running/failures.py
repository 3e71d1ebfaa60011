"""Turn what fails on a target, and did not on its baseline, into problems."""

from collections import defaultdict

from ...analysis.problems import Examined
from ...execution.comparison import lost_tests
from ...execution.runner import compare_sides
from .testing import Pair

TEST_KINDS = ("test-failed", "command-failed", "import-failed")


def add_failures(pair: Pair, found: defaultdict[str, Examined]) -> None:
    """Add the tests that fail on a target, and those that did not run there."""
    run = pair.target.first
    lost = lost_tests(pair.baseline.first.passed, run.passed) if pair.baseline else []
    # What fails on the baseline hides nothing of a target on which all passes.
    if lost or not run.is_clean:
        with pair.progress.phase("Running", 1), pair.progress.step(pair.target.label):
            found[pair.package].add_all(compare_sides(pair.baseline, pair.target).problems)
