"""Check a codebase against one package: a sample of its releases, then where verdicts change."""

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from packaging.version import Version

from reconcile.requirements import spell_specifier
from reconcile.snapshot import Snapshot
from reconcile.verdicts import Verdict, combine

from ..analysis import Codebase, CodebaseExaminer
from ..config.models import PackageConfig
from ..config.settings import Settings
from ..declarations.project import declared_requirements
from ..errors import ApiwitnessError
from ..findings.assembling import Assembler
from ..findings.models import PackageReport
from ..findings.problems import Examiner
from ..matrix import Outcome
from ..snapshots import Snapshots
from ..support.installed import installed_release
from .bounds import corrected_bounds
from .commands import Command
from .sampling import first_sample, next_sample

EARLIER_MAJORS = 2


@dataclass(frozen=True)
class PackageCheck:
    """What is asked of each package in one check."""

    codebase: Codebase
    snapshots: Snapshots
    settings: Settings
    command: Command | None
    only: Sequence[str]
    """The releases of `--release`."""
    every_release: bool

    def report(self, package: PackageConfig, supports: str | None) -> PackageReport:
        """The package's report, from as many of its releases as it takes."""
        versions = [release.version for release in self.snapshots.choose(package, self.only)]
        is_whole = self.every_release or self.only
        sample = set(range(len(versions))) if is_whole else first_sample(versions)
        outcomes: list[Outcome] = []
        while sample:
            wanted = self.snapshots.want(package, [versions[at] for at in sorted(sample)])
            outcomes += self.snapshots.get(wanted, strict_extras=not outcomes)
            outcomes.sort(key=lambda outcome: Version(outcome.wanted.version))
            report = self._examine(package, supports, outcomes, versions)
            tried = _verdicts(report)
            sample = next_sample({at: tried[v] for at, v in enumerate(versions) if v in tried})
        declared = declared_requirements(self.settings.project).get(package.name)
        bounds = declared and corrected_bounds(spell_specifier(declared.specifier), report.releases)
        untried = tuple(str(version) for version in versions if version not in tried)
        return report.model_copy(update={"bounds": bounds, "untried": untried})

    def _examine(
        self,
        package: PackageConfig,
        supports: str | None,
        outcomes: list[Outcome],
        versions: list[Version],
    ) -> PackageReport:
        code = CodebaseExaminer(
            self.codebase,
            [root for outcome in outcomes if outcome.record for root in outcome.record.roots],
            installed_release(package.name, self.settings.project),
            lambda: self._other_releases(package, versions),
        )
        examiners: list[Examiner] = [code]
        if self.command:
            self.command.run_on([outcome.wanted for outcome in outcomes if outcome.record])
            examiners.insert(0, self.command)
        assembler = Assembler(package, supports, examiners, self.settings.cache, None)
        return assembler.assemble(outcomes, asked=True).model_copy(update=code.report_fields())

    def _other_releases(self, package: PackageConfig, chosen: list[Version]) -> Iterator[Snapshot]:
        """The last release of the major versions before the range, and the newest of all."""
        with contextlib.suppress(ApiwitnessError):  # they only make a hint better
            every = [r.version for r in self.snapshots.releases(package.name) if not r.yanked]
            earlier = [v for v in every if v < chosen[0] and not v.is_prerelease]
            later = [version for version in every if version > chosen[-1]]
            last_of_major = list({version.major: version for version in earlier}.values())
            others = [*last_of_major[-EARLIER_MAJORS:], *later[-1:]]
            wanted = self.snapshots.want(package.model_copy(update={"probes": ()}), others)
            yield from (outcome.load() for outcome in self.snapshots.get(wanted) if outcome.record)


def _verdicts(report: PackageReport) -> dict[Version, Verdict]:
    """Each release's verdict, over all the Pythons that it was tried on."""
    return {
        Version(version): combine(
            [row.verdict for row in report.releases if row.version == version and row.counts]
        )
        for version in report.versions
    }
