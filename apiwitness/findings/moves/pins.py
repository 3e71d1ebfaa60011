"""The fewest pins that let the rest of an upgrade go ahead, each installable on the new Python."""

import re
from dataclasses import replace
from typing import NamedTuple

from packaging.utils import canonicalize_name
from packaging.version import Version

from ...environments.uv import InstallError
from ...execution.culprits import CulpritSearch
from ...execution.mixing import ABSENT
from ...snapshots.sources import source_of
from ...support.installed import PYTHON
from ...support.search import Pins
from ...support.words import listing
from ..engine import Engine
from ..running.failures import TEST_KINDS, Failures
from ..sides import Comparison, ImportedPackage
from .assessing import Assessment
from .comparing import EnvironmentPair, EnvironmentSide
from .resolved import ResolvedEnvironment


class Holding(NamedTuple):
    """What to hold back."""

    pins: list[str]
    notes: list[str]
    is_verified: bool = False
    """The user's command, or else the import, failed without them and passed with them."""


def pins_for(assessed: Assessment, failures: Failures) -> Holding:
    """The pins from reading, together with those that tracing the failures gave."""
    if assessed.verdict != "incompatible":
        return Holding([], [])
    pair, new = assessed.pair, assessed.pair.new
    tests, imports = (of.get(pair.target) for of in (failures.searches, failures.import_searches))
    traced: dict[str, str] = {}
    for tracing in failures.tracings(pair.target):
        traced = _merged(traced, tracing.held, pair.old.pins)
    blames = [blame for tracing in failures.tracings(pair.target) for blame in tracing.blames]
    behind_python = sorted({blame.culprit.inside for blame in blames} - {""})
    held, stuck = _from_reading(assessed, traced, {*traced, *behind_python})
    stuck += [n for n, floor in failures.floors.items() if n in held and Version(held[n]) < floor]
    held = {name: version for name, version in held.items() if name not in stuck}
    held, is_verified = _merged(held, traced, pair.old.pins), False
    if (search := tests or imports) and traced:
        mixer = search.trials.mixer
        # The advice is to stay on the old Python, so the pins have to work there.
        python = (mixer.good if PYTHON in held else mixer.bad)[PYTHON]
        held |= {PYTHON: python} if PYTHON in held else {}
        held, is_verified = _verified(held, search)
        if imports and (is_verified or not (tests or stuck)):
            is_verified = imports.passes_with(held)
        names = (name for name in traced if name != PYTHON)
        stuck += [name for name in names if not mixer.can_pin(name, held[name], python)]
    # The report says to stay on the old Python only if that is at fault itself.
    needs_old = PYTHON in held and assessed.evidence.verdict(pair.target, PYTHON) != "incompatible"
    unwanted = [name for name in stuck if held.get(name) == ABSENT]
    # What only has to go back with a package that cannot is of no use.
    needed = {b.culprit.name for b in blames if not (b.is_side_effect and {*b.behind} <= {*stuck})}
    useless = {blame.culprit.name for blame in blames} - needed
    held = {n: version for n, version in held.items() if n not in (PYTHON, *stuck, *useless)}
    for name in list(held) if len(held) > 1 and not traced else ():
        others = {other: version for other, version in held.items() if other != name}
        if _versions(others, new).get(name) == held[name]:  # another pin holds it back already
            del held[name]
    pins = [f"{name}=={version}" for name, version in held.items()]
    notes = [f"No pin helps with {name}, which is new. Leave it out." for name in unwanted]
    if lacking := [name for name in stuck if name not in unwanted]:
        notes.append(
            f"No pin helps with {listing(lacking, 8)}: no release was found that has a wheel for "
            f"Python {new.interpreter.minor} and suits your code."
        )
    if search and pins and not (is_verified or stuck):
        what = (
            "Your tests were not seen to pass" if tests else "Your project was not seen to import"
        )
        notes.append(f"{what} with the pins. {search.found.stopped}".strip())
    elif needs_old and behind_python:
        notes.append(
            f"Stay on Python {pair.old.interpreter.minor} until you have a release of "
            f"{listing(behind_python, 8)} that works on {new.interpreter.minor}."
        )
    elif needs_old:
        notes.append(
            f"The pins are for Python {pair.old.interpreter.minor}. "
            f"Your project fails with them on {new.interpreter.minor}."
        )
    # Tests that passed on the target were not run with the pins.
    is_verified &= bool(tests or not new.base.command)
    return Holding(pins, notes, is_verified and bool(pins) and not (stuck or needs_old))


def _from_reading(
    assessed: Assessment, traced: Pins, culprits: set[str]
) -> tuple[dict[str, str], list[str]]:
    """The pins for breaks that no experiment has dealt with, and the packages that have none."""
    pair, old, new = assessed.pair, assessed.pair.old, assessed.pair.new
    imported = {package.name: package for package in assessed.evidence.comparison.packages}
    held: dict[str, str] = {}
    stuck = []
    for name, examined in assessed.evidence.problems[pair.target].items():
        breaks = [p for p in examined.problems if p.severity == "breaking"]
        if not (name and source_of(name).is_indexed) or all(p.culprit in culprits for p in breaks):
            continue
        if traced.get(name) and _comes_before_the_rest(assessed, name, Version(traced[name])):
            continue
        if name in imported and name in new.pins and old.pins.get(name) != new.pins[name]:
            tried = (_trial(assessed, imported[name], v) for v in _candidates(assessed, name))
            pins = next(filter(None, tried), {})
            if not pins and _runs_on(pair, name):
                pins = {name: old.pins[name]}
        else:
            is_unmoved = name in imported and name in new.pins
            names = _moved_dependencies(assessed, name) if is_unmoved else [name]
            if is_unmoved and any(other in traced for other in names):
                continue
            pins = {name: old.pins[name] for name in names if name in old.pins}
            pins = pins if pins.keys() <= _versions(pins, new).keys() else {}
        held = _merged(held, pins, old.pins)
        stuck += [] if pins else [name]
    return held, stuck


def _comes_before_the_rest(assessed: Assessment, name: str, held: Version) -> bool:
    """Whether each break of the package that was not traced is the loss of a name after `held`."""
    breaks = (f for f in assessed.findings if f.package == name and f.severity == "breaking")
    return all(f.culprit == name or (f.removed_in and held < Version(f.removed_in)) for f in breaks)


def _merged(one: Pins, other: Pins, old: Pins) -> dict[str, str]:
    """Of two pins of a package, the one nearer to the old release."""
    held = {**one, **other}
    for name in (name for name in one.keys() & other.keys() if one[name] and other[name]):
        low, high = sorted((one[name], other[name]), key=Version)
        held[name] = high if name in old and Version(old[name]) >= Version(high) else low
    return held


def _verified(held: dict[str, str], search: CulpritSearch) -> tuple[dict[str, str], bool]:
    """The pins, or else the old releases of those packages, and whether the tests pass so."""
    mixer = search.trials.mixer
    if held == search.found.held or not search.found.is_verified:
        return held, search.found.is_verified
    for pins in (held, {name: mixer.good.get(name, version) for name, version in held.items()}):
        if search.passes_with(pins):
            return pins, True
    return held, False


def _candidates(assessed: Assessment, name: str) -> list[str]:
    """The last release before a removal or a new major version, then the nearest to the old one."""
    old, new = assessed.pair.old, assessed.pair.new
    breaks = [f for f in assessed.findings if f.package == name and f.severity == "breaking"]
    if name not in old.pins or any(f.kind in TEST_KINDS and not f.culprit for f in breaks):
        return []  # reading cannot show that the tests pass on a release between
    own, target = Version(old.pins[name]), Version(new.pins[name])
    nearest = [release.version for release in new.nearest_releases(name, str(own))]
    removals = [Version(finding.removed_in) for finding in breaks if finding.removed_in]
    if own > target:
        return [str(version) for version in nearest[:1] if version > target]
    earlier = [version for version in nearest if version < min(removals, default=target)]
    is_major = not removals and own.major < target.major
    last = sorted(v for v in earlier if removals or (is_major and v.major == own.major))[-1:]
    return list(map(str, dict.fromkeys([*last, *earlier[:1]])))


def _trial(assessed: Assessment, package: ImportedPackage, version: str) -> dict[str, str]:
    """The pins with which the code was seen to work on that release; none if it was not."""
    pair, name, codebase = assessed.pair, package.name, assessed.codebase
    if version == pair.old.pins[name] and _runs_on(pair, name):
        return {name: version}
    new = pair.new
    side = EnvironmentSide(
        replace(new, spec=replace(new.spec, pins={**new.pins, name: version})), pair
    )
    side.releases = {other: seen for other, seen in pair.target.releases.items() if other != name}
    side.plan([pair.target.requests[name].package])
    side.take([name], codebase.dotted_paths)
    if not (release := side.seen(name)):
        return {}
    held = Comparison([package], [side], pair.baseline, is_move=True, is_exact=pair.old.is_exact)
    problems = assessed.evidence.problems[pair.target][name].problems
    needs_types = any(problem.grounds == "checker" for problem in problems)
    # If it imports only among the dependencies of its upload date, they are held back with it.
    record, release.has_own_pins = release.load().record, False
    evidence = Engine(codebase, pair.type_check(codebase) if needs_types else None).examine(held)
    if evidence.problems[side][name].fails or evidence.uses[name].is_newly_unchecked(side):
        return {}
    needed = record.provenance.dependencies if record.error else ()
    return {name: version} | {
        p.name: p.version for p in needed if new.pins.get(p.name) != p.version
    }


def _runs_on(pair: EnvironmentPair, name: str) -> bool:
    """Whether the project is known to run on the old release, and on the new side's Python."""
    request = pair.baseline.requests.get(name)
    return bool(request and request.nearest and pair.old.is_exact) and not pair.moves_python


def _moved_dependencies(assessed: Assessment, name: str) -> list[str]:
    """Those of an unchanged package that its error names, else all that moved."""
    pair = assessed.pair
    before, after = pair.old.pins, pair.new.pins
    moved = [n for n in sorted(pair.baseline.requests[name].needs) if before.get(n) != after.get(n)]
    problems = assessed.evidence.problems[pair.target][name].problems
    said = " ".join([pair.target.releases[name].trouble, *(p.message for p in problems)])
    named = set(map(canonicalize_name, re.findall(r"[A-Za-z][\w-]+", said)))
    return [other for other in moved if other in named] or moved


def _versions(pins: dict[str, str], environment: ResolvedEnvironment) -> dict[str, str]:
    lines = [f"{name}=={version}" for name, version in pins.items()]
    try:
        return environment.lock(lines, {}).lock.versions if lines else {}
    except InstallError:
        return {}
