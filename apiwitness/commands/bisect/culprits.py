"""Check both sides, single out the culprits, and find each one's first bad release."""

import re
from collections.abc import Mapping

from packaging.utils import canonicalize_name
from packaging.version import Version

from reconcile.changes.models import Change
from reconcile.symbols import Frozen
from reconcile.versions import distance

from ...environments.releases import find_releases
from ...manifests.config.models import fixed_time
from ...manifests.config.settings import Settings
from ...support.errors import CouldNotFindOut
from ...support.search import Pins, Result, find_boundary, find_culprits
from ...support.words import listing
from .trials import Trial, Trials

# A command that fails at random would have to give the same answer this often to get past.
RUNS_ON_EACH_SIDE = 3
RUNS_AT_A_BOUNDARY = 2


class Culprit(Frozen):
    """A package whose release made the command fail."""

    name: str
    last_good: str
    first_bad: str
    skipped: tuple[str, ...]
    """Releases between the two that could not be tried; any of them may be the first bad."""
    symptom: str
    stopped_requiring: tuple[str, ...] = ()
    changes: tuple[Change, ...] = ()


class CulpritSearch:
    """One search, between an environment that works and one that does not."""

    def __init__(
        self,
        trials: Trials,
        good_pins: Mapping[str, str],
        bad_pins: Mapping[str, str],
        settings: Settings,
    ) -> None:
        self._trials = trials
        self._settings = settings
        self._good = check_side(trials, "good", good_pins, should_pass=True)
        self._bad = check_side(trials, "bad", bad_pins, should_pass=False)
        # What only the good environment has comes back in its old version, if a pin brings it.
        self._preferred = {**self._good.versions, **self._bad.versions}

    def run(self) -> tuple[list[Culprit], list[str]]:
        """The culprits, and the pins with which the command passes."""
        good, bad = self._good.versions, self._bad.versions
        differing = sorted(
            (name for name in good if bad.get(name, good[name]) != good[name]),
            key=lambda name: (distance(good[name], bad[name]), name),
        )
        names = find_culprits({name: good[name] for name in differing}, self._outcome)
        if not names:
            self._trials.forget()
            lone = listing(sorted(good.keys() ^ bad.keys()), 8)
            raise CouldNotFindOut(
                "Pinning back every package that differs does not fix the command. "
                + (
                    f"Look at what only one environment has: {lone}."
                    if lone
                    else "It may be flaky."
                )
            )
        culprits = [
            self._locate(name, {other: good[other] for other in names if other != name})
            for name in names
        ]
        ranges = [_as_range(culprit) for culprit in culprits]
        exact = [f"{name}=={good[name]}" for name in names]
        for pins in (ranges, exact):
            if all(
                self._trials.run(pins, self._preferred, "the pins", RUNS_AT_A_BOUNDARY).passes
                or [False]
            ):
                break
        return culprits, pins

    def _locate(self, name: str, others: Pins) -> Culprit:
        def passes(version: Version) -> bool | None:
            trial = self._try({**others, name: str(version)})
            return None if trial.error or trial.unknown else trial.passes[0]

        good, bad = Version(self._good.versions[name]), Version(self._bad.versions[name])
        boundary = find_boundary(self._versions(name), good, bad, passes)
        # The bad version is left unpinned, as it was when the culprits were singled out.
        at_first_bad = {} if boundary.bad == bad else {name: str(boundary.bad)}
        before = self._try({**others, name: str(boundary.good)}, RUNS_AT_A_BOUNDARY)
        after = self._try({**others, **at_first_bad}, RUNS_AT_A_BOUNDARY)
        return Culprit(
            name=name,
            last_good=str(boundary.good),
            first_bad=str(boundary.bad),
            skipped=tuple(map(str, boundary.skipped)),
            symptom=after.symptom,
            stopped_requiring=tuple(_dropped_requirements(name, before, after)),
        )

    def _versions(self, name: str) -> list[Version]:
        cutoff = fixed_time(self._settings.options.as_of)
        return [
            release.version
            for release in find_releases(name, self._settings)
            if not (release.yanked or release.version.is_prerelease)
            and not (cutoff and (release.uploaded() or cutoff) > cutoff)
        ]

    def _try(self, pins: Pins, times: int = 1) -> Trial:
        constraints = [f"{name}=={version}" for name, version in pins.items()]
        return self._trials.run(
            constraints, self._preferred, listing(reversed(constraints), 3) or "no pins", times
        )

    def _outcome(self, pins: Pins) -> Result:
        trial = self._try(pins)
        if trial.error:
            return Result("uninstallable")
        # To take it for a failure would blame whichever package was left unpinned.
        _need_result(trial, f"with {listing(map('=='.join, pins.items()), 3)}")
        moved = frozenset(
            name
            for name, version in trial.versions.items()
            if self._bad.versions.get(name, version) != version
        )
        return Result(
            "passes" if trial.passes[0] else "fails",
            trial.symptom,
            suspects_of(trial, self._good),
            moved,
        )


def check_side(
    trials: Trials,
    name: str,
    pins: Mapping[str, str],
    should_pass: bool,
    times: int = RUNS_ON_EACH_SIDE,
) -> Trial:
    """The trial of the good or the bad environment. Raises if it is not what it is said to be."""
    trial = trials.run([], pins, f"the {name} environment", times)
    if trial.error:
        raise CouldNotFindOut(f"The {name} environment cannot be installed. {trial.error}")
    _need_result(trial, f"in the {name} environment")
    if trial.passes[0] != should_pass:
        trials.forget()
        raise CouldNotFindOut(
            f"The command fails in the good environment too: {trial.symptom}. "
            "Give one in which it works with --good, or leave that out to have one looked for."
            if should_pass
            else "The command passes in the bad environment, so there is nothing to find. "
            "Give one in which it fails with --bad, or another --command."
        )
    return trial


def _need_result(trial: Trial, where: str) -> None:
    if trial.unknown:
        raise CouldNotFindOut(f"The command gave no result {where}: {trial.unknown}")


def _as_range(culprit: Culprit) -> str:
    if Version(culprit.first_bad) < Version(culprit.last_good):
        return f"{culprit.name}>={culprit.last_good}"
    is_plain = not culprit.skipped and Version(culprit.first_bad).base_version == culprit.first_bad
    return (
        f"{culprit.name}<{culprit.first_bad}"
        if is_plain
        else f"{culprit.name}<={culprit.last_good}"
    )


def suspects_of(failed: Trial, good: Trial) -> tuple[str, ...]:
    """Packages that used to bring in one that is missed, then those named, the latest first."""
    words = [
        canonicalize_name(word) for word in reversed(re.findall(r"[A-Za-z][\w-]+", failed.clues))
    ]
    missed = [word for word in words if word in good.versions and word not in failed.versions]
    bringers = [
        name for word in missed for name, required in good.requires.items() if word in required
    ]
    return tuple(dict.fromkeys([*bringers, *(word for word in words if word in failed.versions)]))


def _dropped_requirements(name: str, good: Trial, bad: Trial) -> list[str]:
    """What the culprit stopped requiring, and so left the environment, if the failure names it."""
    gone = set(good.requires.get(name, ())) - set(bad.requires.get(name, ())) - bad.versions.keys()
    words = set(map(canonicalize_name, re.findall(r"[A-Za-z][\w-]+", bad.symptom)))
    return sorted(gone & good.versions.keys() & words)
