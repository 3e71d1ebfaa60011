"""The engine: every command's problems are found here, and every verdict is given here.

project + baseline + targets -> read, type-check, run -> problems + what was not checked -> verdict
"""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import partial

from reconcile.snapshot import Snapshot
from reconcile.verdicts import Verdict, verdict_of

from ..analysis.binding.open_names import follow_reexports
from ..analysis.flow.codebase import Codebase
from ..analysis.problems import Examined
from ..manifests.config.models import Accepted
from ..support.parallel import ahead
from .accepted import accept_problems
from .models import CheckerReport
from .running.checks import Running
from .running.seen import SeenUses
from .running.seen.counting import Counted
from .sides import Comparison, Side
from .type_checking import TypeCheck
from .unchecked import Accounts
from .uses import PackageUses


@dataclass
class Evidence:
    """What the engine found. All that was not checked is among the problems."""

    comparison: Comparison
    problems: dict[Side, defaultdict[str, Examined]]
    """For each target, by package. The empty name has those that are of no one package."""
    uses: dict[str, PackageUses] = field(default_factory=dict)
    counted: dict[str, Counted] = field(default_factory=dict)
    """How much of the use of each package was checked, and how much ran."""
    checker: CheckerReport | None = None
    accepted: set[Accepted] = field(default_factory=set)
    """The entries of the configuration that accepted a problem."""
    from_running: set[str] = field(default_factory=set)
    """The briefs that running the project gave. They may hold its values, so none is stored."""

    def briefs(self) -> set[str]:
        """Those of all the problems so far."""
        parts = (part for found in self.problems.values() for part in found.values())
        return {problem.brief for part in parts for problem in part.problems}

    def accept(self, target: Side) -> None:
        """Make those of a target's problems safe that the configuration accepts."""
        found = self.problems[target]
        for name, examined in found.items():
            if entries := target.accepted_in(name):
                version = release.version if (release := target.releases.get(name)) else None
                found[name], used = accept_problems(examined, entries, version)
                self.accepted |= used

    def verdict(self, target: Side, package: str | None = None) -> Verdict:
        """The verdict on a target, or on one of its packages.

        A package that was not seen is never compatible, even if that leaves the target so.
        """
        found = self.problems[target]
        release = target.releases.get(package or "")
        is_seen = release is None or release.imports
        return verdict(found.values() if package is None else [found[package]], is_seen)


def verdict(found: Iterable[Examined], is_seen: bool = True) -> Verdict:
    """Incompatible if anything breaks, else unknown if anything that matters was not checked."""
    found = list(found)
    is_unchecked = not is_seen or any(each.unchecked for each in found)
    return verdict_of("ok", any(each.fails for each in found), is_unchecked)


@dataclass(frozen=True)
class Engine:
    """Finds the problems of one state of the project's code."""

    codebase: Codebase
    types: TypeCheck | None = None
    running: Running = field(default_factory=Running)

    def examine(self, comparison: Comparison) -> Evidence:
        """Try the project on each target."""
        evidence = Evidence(comparison, {t: defaultdict(Examined) for t in comparison.targets})

        def on_load(side: Side, snapshot: Snapshot) -> None:
            if more := list(comparison.on_load(side, snapshot)):
                evidence.problems[side][snapshot.record.name].add_all(more)
            if self.types:
                self.types.note(side, snapshot)

        for target in comparison.targets if comparison.is_move else ():
            for name, release in target.releases.items():
                if release.imports:
                    follow_reexports(self.codebase, release.load().api, partial(target.probe, name))
        jobs = comparison.targets[0].snapshots.settings.jobs if comparison.is_move else 1
        with ahead(self.running.ahead(self.codebase, comparison), jobs):
            with ahead(self.types.ahead(comparison) if self.types else None, jobs):
                for package in comparison.packages:
                    uses = PackageUses(self.codebase, comparison, package, on_load)
                    evidence.uses[package.name] = uses
                    for target, found in evidence.problems.items():
                        found[package.name].add_all(uses.problems(target))
            if self.types:
                evidence.checker = self.types.add_problems(comparison, evidence.problems)
        from_reading = evidence.briefs()
        seen = SeenUses(self.codebase, comparison, evidence.uses)
        self.running.add_problems(self.codebase, comparison, evidence.problems, seen)
        evidence.counted = seen.count(evidence.problems)
        evidence.from_running = evidence.briefs() - from_reading - seen.briefs
        accounts = Accounts(self.codebase, comparison, evidence.uses, bool(self.running.tests))
        for target, found in evidence.problems.items():
            evidence.accept(target)
            accounts.settle(target, found)
        return evidence
