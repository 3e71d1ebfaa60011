"""`apiwitness bisect`: which releases broke a command, and the pins that fix it."""

import dataclasses
import re
from collections.abc import Iterable
from datetime import datetime

from packaging.version import Version

from reconcile.changes.models import Change
from reconcile.symbols import Frozen

from ...analysis.flow.codebase import read_project
from ...environments.specs.current import current_environment
from ...environments.specs.models import EnvironmentSpec, Side, side_notes, truly_requested
from ...environments.specs.reading import interpreter_for, read_spec, refuse_two_pipes, time_of
from ...execution.building import built_project
from ...execution.results import Run
from ...manifests.config.models import PackageConfig
from ...manifests.config.settings import Settings
from ...manifests.origins import Origins
from ...output.changes import change_lines
from ...output.document import Bullets, Code, Document, Heading, Paragraph, section, words_for
from ...repair.advice import advise_from, change_with
from ...snapshots.finder import PackageFinder
from ...snapshots.histories import Histories
from ...snapshots.loader import SnapshotLoader
from ...snapshots.matrix.jobs import Job, Outcome
from ...snapshots.route import Snapshots
from ...snapshots.store.derived import comparison_of
from ...support.errors import ApiwitnessError, CouldNotFindOut, InputError
from ...support.installed import PYTHON
from ...support.progress import Progress
from ...support.words import code, count, listing
from .culprits import Culprit, check_side, find_culprits
from .sides import Candidate, Sides, Versions, declared_names, is_test_tool
from .trials import Ends, first_failure, named_in

MOST_CHANGES = 3
MOST_SUSPECTS = 6
MOST_EARLIER = 24


class Bisection(Frozen):
    """The culprits, and the pins that make the command pass again."""

    requirement: str
    """Empty if no package was named."""
    command: str | None
    culprits: tuple[Culprit, ...]
    pins: tuple[str, ...]
    """The command passed with these, and failed with any one of the culprits left unpinned."""
    trials: int
    resumed: int
    environments: tuple[Side, ...]
    good_as_of: datetime | None = None
    """The time of the good side, if the release's upload date had nothing that installs here."""
    left_out: tuple[str, ...] = ()
    """The packages of a given environment that have no wheel, and that nothing declares."""
    pins_verified: bool = True
    """False if the pins mend only some of what fails."""
    notes: tuple[str, ...] = ()
    """What the search leaves open."""


Given = EnvironmentSpec | datetime | None


def bisect(
    requirement: str | None,
    settings: Settings,
    good: str | None,
    bad: str | None,
    progress: Progress,
    piped: bytes,
) -> Bisection:
    """Find the releases that make a command fail, between a good environment and a bad one."""
    refuse_two_pipes(good, bad)
    package, command = settings.package(requirement) if requirement else None, settings.command
    if not (package or command):
        raise InputError("Nothing to try. Give --command, or name a package to import.")
    given = [_read(side, package, settings, piped) for side in (good, bad)]
    if not (package or bad):
        current = current_environment(settings)
        given[1] = current.spec if current.source in ("lock", "installed") else None
    specs = [side for side in given if isinstance(side, EnvironmentSpec)]
    settings = _with_origins(settings, specs)
    job = _job(package, specs[-1] if specs else None, given[1], settings, progress)
    project = built_project(settings, command, progress) if command else None
    if project and project.build_error:
        raise InputError(project.build_error)
    lines = [package.requirement, *package.additions] if package else [*settings.additions]
    if project and command:
        lines += project.requirements_beside(package.name if package else "", command.line)
    job = job.beside(project) if project else job
    sides = Sides(job, lines, settings)
    left_out = sides.adopt(_shared(*given))
    if not sides.requirements:
        raise InputError("The project declares no dependency. Name a package, or give --bad.")
    bad_versions = _versions(sides, given[1], "The bad environment", {})
    ends = Ends(job, sides.requirements, project, settings, progress)
    with ends, progress.phase("Trial", None):
        if given[0]:
            versions = _versions(sides, given[0], "The good environment", bad_versions)
            found = Candidate("", versions)
        else:
            failed = check_side(ends, "bad", bad_versions, times=1).at_least(1)[0]
            suspects = _suspects(package, lines, failed, bad_versions, settings)
            found = _find_good(ends, sides.earlier(bad_versions, suspects), bad_versions, failed)
        result = find_culprits(ends, found.versions, bad_versions)
    labels = good, bad
    return Bisection(
        requirement=package.requirement if package else "",
        command=command.line if command else None,
        culprits=tuple(_explained(culprit, settings, progress) for culprit in result.culprits),
        pins=tuple(result.pins),
        trials=len(result.runs),
        resumed=sum(run.is_remembered for run in result.runs),
        pins_verified=result.is_verified,
        notes=tuple(result.notes),
        environments=tuple(
            _summary(side, label or "", versions, job)
            for side, label, versions in zip(
                given, labels, (found.versions, bad_versions), strict=True
            )
            if side
        ),
        good_as_of=found.day,
        left_out=left_out,
    )


def _read(
    argument: str | None, package: PackageConfig | None, settings: Settings, piped: bytes
) -> Given:
    """A time is resolved later, together with all that the command needs."""
    if not argument:
        return None
    return time_of(argument) or read_spec(argument, [package] if package else [], settings, piped)


def _with_origins(settings: Settings, specs: list[EnvironmentSpec]) -> Settings:
    origins = Origins()
    for spec in specs:
        origins = spec.origins.over(origins)
    return dataclasses.replace(settings, origins=origins)


def _job(
    package: PackageConfig | None,
    spec: EnvironmentSpec | None,
    bad: Given,
    settings: Settings,
    progress: Progress,
) -> Job:
    """The job of the package's release on the bad side, which gives the Python and the sources."""
    snapshots = Snapshots(dataclasses.replace(settings, site=None), progress)
    python = (
        interpreter_for(spec, settings).minor if not package or (spec and spec.python) else None
    )
    if package is None:
        keys = snapshots.want(settings.package(PYTHON), [Version(python or "")])
    elif isinstance(bad, EnvironmentSpec) and package.name in bad.pins:
        keys = snapshots.want(package, [Version(bad.pins[package.name])])[:1]
    else:  # the newest release may have left that Python behind
        versions = [release.version for release in reversed(snapshots.choose(package))]
        keys = [snapshots.want(package, [version])[0] for version in versions]
    changes = {"as_of": settings.options.as_of, **({"python": python} if python else {})}
    jobs = (snapshots.job(key.model_copy(update=changes)) for key in keys)
    first = job = next(jobs)
    while isinstance(job, Outcome) and job.obstacle and job.obstacle.ruled_out:
        if (job := next(jobs, first)) is first:
            break
    if isinstance(job, Outcome):
        raise CouldNotFindOut(f"{job.wanted.label} cannot be installed. {job.reason}")
    return job if package else job.model_copy(update={"uploaded": None})


def _shared(good: Given, bad: Given) -> dict[str, str]:
    """The packages of the given environments that are installed, though nothing declares them."""
    if isinstance(bad, EnvironmentSpec):
        names = good.pins if isinstance(good, EnvironmentSpec) else bad.pins
        return {name: version for name, version in bad.pins.items() if name in names}
    if isinstance(good, EnvironmentSpec):
        return {name: good.pins[name] for name in truly_requested(good) & good.pins.keys()}
    return {}


def _versions(sides: Sides, side: Given, label: str, rest: Versions) -> Versions:
    if isinstance(side, datetime):
        return sides.as_of(side, label, rest)
    return sides.completed(side.pins if side else {}, label, rest)


def _summary(side: EnvironmentSpec | datetime, label: str, versions: Versions, job: Job) -> Side:
    if isinstance(side, datetime):
        side = EnvironmentSpec("a time", label, job.interpreter.version, versions)
    return Side.of(side)


def _suspects(
    package: PackageConfig | None,
    lines: list[str],
    failed: Run,
    versions: Versions,
    settings: Settings,
) -> list[str]:
    """The named package, then those that the project uses, with those in the failure first."""
    used = declared_names(lines)
    if settings.command:
        finder = PackageFinder(Snapshots(settings, Progress()), settings, versions)
        imports = read_project(settings).imports
        used += sorted({s.package for s in finder.find(imports, imports).values() if s.package})
    named = named_in(failed)
    names = [*([package.name] if package else []), *(n for n in named if n in used), *used, *named]
    known = (name for name in names if name in versions and not is_test_tool(name))
    return list(dict.fromkeys(known))[:MOST_SUSPECTS]


def _find_good(
    ends: Ends, candidates: Iterable[Candidate], bad: Versions, failed: Run
) -> Candidate:
    """The first environment in which the command passes."""
    tried = [bad]
    for candidate in (one for one in candidates if one.versions not in tried):
        tried.append(candidate.versions)
        if ends.passes(candidate.versions, candidate.label):
            return candidate
        if len(tried) > MOST_EARLIER:
            break
    others = f"passes in none of {count(len(tried) - 1, 'earlier environment')} that were tried"
    raise CouldNotFindOut(
        f"The command {others if tried[1:] else 'fails, and there is no earlier release to try'}: "
        f"{first_failure(failed).summary or 'no output'}. "
        "If it has ever worked, say where with --good."
    )


def _explained(culprit: Culprit, settings: Settings, progress: Progress) -> Culprit:
    """The culprit, with its changes to a name or parameter that the error quotes."""
    quoted = set(re.findall(r"(?<=['\"`])[\w.]+(?=['\"`])", culprit.symptom))
    if culprit.stopped_requiring or not quoted:
        return culprit
    try:
        changes = _changes(culprit, quoted, dataclasses.replace(settings, additions=()), progress)
    except ApiwitnessError:  # the culprit stands without its explanation
        return culprit
    return culprit.model_copy(update={"changes": tuple(changes)})


def _changes(
    culprit: Culprit, quoted: set[str], settings: Settings, progress: Progress
) -> list[Change]:
    loader = SnapshotLoader(Snapshots(settings, progress), settings)
    package, versions = settings.package(culprit.name), (culprit.last_good, culprit.first_bad)
    old, new = (loader.load(culprit.name, version) for version in versions)
    named = [
        change
        for change in comparison_of(old, new, package.event_bases, settings.cache).changes
        if change.severity != "safe"
        and quoted.intersection(
            [change.parameter] if change.parameter else [change.path, change.path.split(".")[-1]]
        )
    ]
    words = set(re.findall(r"\w+", culprit.symptom))
    shared = [len(words.intersection(change.path.split("."))) for change in named]
    closest = [c for c, n in zip(named, shared, strict=True) if n == max(shared)][:MOST_CHANGES]
    if Version(culprit.first_bad) < Version(culprit.last_good):  # going back, nothing was replaced
        return closest
    histories = Histories(loader, installs=False)
    return [
        change_with(change, lambda path, keyword: advise_from(histories, path, new, [old], keyword))
        for change in closest
    ]


@words_for.register
def describe_bisection(result: Bisection, brief: bool) -> Document:
    """The culprits, what each changed, and the pins."""
    what = code(result.command) if result.command else f"importing {result.requirement}"
    resumed = f", {result.resumed} of them remembered" if result.resumed else ""
    document: Document = [
        Paragraph(
            f"{count(len(result.culprits), 'package')} broke {what}. "
            f"Finding that took {count(result.trials, 'trial')}{resumed}."
        )
    ]
    for culprit in result.culprits:
        document += [
            Heading(
                f"{culprit.name}: last good {culprit.last_good}, first bad {culprit.first_bad}"
            ),
            Bullets(_lines(culprit)),
        ]
    notes = [note for side in result.environments for note in side_notes(side.label, side)]
    notes += result.notes
    if result.left_out:
        notes.append(f"These have no wheel, and were left out: {listing(result.left_out, 8)}.")
    if result.good_as_of:
        notes.append(
            "The dependencies of the release's upload date cannot be installed on this Python, "
            f"so the good environment has those of {result.good_as_of:%Y-%m-%d}, "
            "the first day on which they can."
        )
    return [
        *document,
        *section("Notes", notes),
        Heading("What to do"),
        Paragraph(
            "It was run with these pins, and passed. Each is needed."
            if result.pins_verified
            else "These pins mend the failures above. The command was not seen to pass with them."
        ),
        Code("\n".join(result.pins)),
    ]


def _lines(culprit: Culprit) -> list[str]:
    lines = [f"It fails with: {culprit.symptom or 'no output'}"]
    if culprit.stopped_requiring:
        lines.append(
            f"{culprit.first_bad} stopped requiring "
            f"{listing(map(code, culprit.stopped_requiring))}, which nothing else brings in."
        )
    if culprit.together:
        lines.append(f"It could not be tried apart from {listing(culprit.together, 5)}.")
    if culprit.skipped:
        lines.append(
            f"{listing(culprit.skipped, 5)} could not be tried, or failed in another way, "
            "so the break may have come there."
        )
    return [*lines, *change_lines(culprit.changes)]
