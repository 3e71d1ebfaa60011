"""Check both sides, and have the search find the culprits between them."""

from collections.abc import Mapping
from typing import NamedTuple

from packaging.version import Version

from reconcile.changes.models import Change
from reconcile.symbols import Frozen

from ...environments.uv import InstallError
from ...execution.comparison import compare, lost_tests
from ...execution.culprits import Blame, CulpritSearch, Tracing
from ...execution.results import Run
from ...execution.trials import Repeatable, Trials
from ...support.errors import CouldNotFindOut
from ...support.words import code, listing
from .trials import Ends, first_failure

# A command that fails at random would have to give the same answer this often to get past.
RUNS_ON_EACH_SIDE = 3


class Culprit(Frozen):
    """A package whose release made the command fail."""

    name: str
    last_good: str
    first_bad: str
    skipped: tuple[str, ...]
    """Releases between the two that could not be tried; any of them may be the first bad."""
    symptom: str
    stopped_requiring: tuple[str, ...] = ()
    together: tuple[str, ...] = ()
    """Packages that have to move with it, so that no trial could set it apart from them."""
    changes: tuple[Change, ...] = ()


class Found(NamedTuple):
    """What a search between two environments came to."""

    culprits: list[Culprit]
    pins: list[str]
    notes: list[str]
    is_verified: bool
    runs: list[Run]
    """The first in each environment that was tried."""


def find_culprits(ends: Ends, good: Mapping[str, str], bad: Mapping[str, str]) -> Found:
    """The culprits between two sets of versions, and the pins with which the command passes."""
    works = check_side(ends, "good", good)
    fails = check_side(ends, "bad", bad, passed=works.at_least(1)[0])
    old, new = works.at_least(1), fails.at_least(1)
    if all(run.is_remembered for run in old) and not new[0].is_remembered:
        works = check_side(ends, "good", good, times=len(old) + 1)  # a service may be down now
    fails.remember()
    trials = Trials(works, fails, ends.mixer(works, fails), ends.progress)
    result = compare(old, new)
    search = CulpritSearch(trials, old[0], new[0])
    tracing = search.trace(result.failures, result.flaky)
    search.finish()
    blames = [b for b in tracing.blames if b.culprit.last_good and b.culprit.first_bad]
    culprits = {(one.name, one.first_bad): one for one in map(_culprit, reversed(blames))}
    notes = [*_notes(tracing), *(problem.message + "." for problem, _ in result.problems)]
    if not culprits:
        raise CouldNotFindOut(" ".join(["No release can be blamed.", *notes]))
    pins = [_pin(name, version, tracing) for name, version in tracing.held.items() if version]
    firsts = [runner.at_least(1)[0] for runner in ends.tried.values()]
    mixed = {str(trial.versions): trial.runs[0] for trial in trials.made}
    for versions in (trials.mixer.good, trials.mixer.bad):
        mixed.pop(str(versions), None)
    found = list(reversed(culprits.values()))
    return Found(found, pins, notes, tracing.is_verified, [*firsts, *mixed.values()])


def check_side(
    ends: Ends,
    name: str,
    versions: Mapping[str, str],
    times: int = RUNS_ON_EACH_SIDE,
    passed: Run | None = None,
) -> Repeatable:
    """The command in the `good` or the `bad` environment. Raises if that is not what it is said to
    be. `passed` is a run in the good one."""
    try:
        runner = ends.runner(versions, f"the {name} environment", times)
    except InstallError as error:
        raise CouldNotFindOut(f"The {name} environment cannot be installed. {error}") from error
    runs = runner.at_least(times)
    if why := next(filter(None, (_no_result(run, passed) for run in runs)), None):
        raise CouldNotFindOut(f"The command gave no result in the {name} environment: {why}")
    passes = sum(run.is_clean for run in runs)
    if 0 < passes < len(runs):
        raise CouldNotFindOut(
            f"The command is flaky: in the {name} environment it passed {passes} of {len(runs)} "
            "times, so no release can be blamed. Make it reliable, and bisect again."
        )
    if name == "good" and not passes:
        raise CouldNotFindOut(
            f"The command fails in the good environment too: {first_failure(runs[0]).summary}. "
            "Give one in which it works with --good, or leave that out to have one looked for."
        )
    if name == "bad" and passes:
        raise CouldNotFindOut(
            "The command passes in the bad environment, so there is nothing to find. "
            "Give one in which it fails with --bad, or another --command."
        )
    return runner


def _no_result(run: Run, passed: Run | None) -> str:
    if run.obstacle:
        return f"{run.obstacle}. {run.advice}"
    if run.code or run.failures:
        return ""
    if lost := lost_tests(passed.passed if passed else (), run.passed):
        return f"{listing(lost, 3)} did not run. See why it is skipped there."
    return "" if run.is_clean else "it ran no test. Check its paths, and why tests are skipped."


def _culprit(blame: Blame) -> Culprit:
    found = blame.culprit
    return Culprit(
        name=found.name,
        last_good=found.last_good or "",
        first_bad=found.first_bad or "",
        skipped=found.skipped,
        symptom=blame.cause[0].summary,
        stopped_requiring=found.stopped_requiring,
        together=found.together,
    )


def _notes(tracing: Tracing) -> list[str]:
    lone = {blame.culprit.name for blame in tracing.blames if not blame.culprit.first_bad}
    flaky = listing((code(test) if test else "The command" for test in sorted(tracing.flaky)), 3)
    untraced = [cause[0].summary for cause in tracing.untraced]
    notes = [f"It matters that only one environment has {name}." for name in sorted(lone)]
    inside = sorted({blame.culprit.inside for blame in tracing.blames} - {""})
    notes += (f"It is the code of {name} that fails on the new Python." for name in inside)
    notes += [f"{flaky} gave different results in one environment, and so is flaky."] * bool(flaky)
    notes += (f"No pin was found that mends this: {summary}." for summary in untraced[:1])
    return [*notes, *filter(None, [tracing.stopped])]


def _pin(name: str, version: str, tracing: Tracing) -> str:
    """The range in which an installer picks the version that was tried."""
    own = (blame.culprit for blame in tracing.blames if blame.culprit.name == name)
    culprit = next((one for one in own if one.last_good == version), None)
    if culprit is None or culprit.first_bad is None:
        return f"{name}=={version}"
    bad = Version(culprit.first_bad)
    if bad < Version(version):
        return f"{name}>={version}"
    is_plain = culprit.is_listed and not culprit.skipped and bad.base_version == culprit.first_bad
    return f"{name}<{bad}" if is_plain else f"{name}<={version}"
