"""The fewest pins that let the rest of an upgrade go ahead, each installable on the new Python."""

import re
from dataclasses import replace

from packaging.utils import canonicalize_name
from packaging.version import Version

from ...environments.uv import InstallError
from ...findings.ends import End, Subject, Subjects
from ...support.words import listing
from .assessing import Assessment
from .judging import Judge, Judged, unjudged
from .type_checking import add_checkers_findings


def pins_for(assessed: Assessment, old: End, new: End) -> tuple[list[str], list[str]]:
    """The pins, and a note on the packages that no pin was found for."""
    held: dict[str, str] = {}
    stuck = []
    for subject, judged in zip(assessed.subjects, assessed.judged, strict=False):
        if not judged.examined.fails:
            continue
        if subject.new and judged.a != judged.b:
            tried = (_trial(assessed, subject, v) for v in _candidates(assessed, subject))
            pins = next(filter(None, tried), {})
            if not pins and judged.a and _runs_on(judged, old, new):
                pins = {subject.name: judged.a}
        else:
            names = _moved_dependencies(subject, judged) if subject.new else [subject.name]
            pins = {name: old.pins[name] for name in names if name in old.pins}
            pins = pins if pins.keys() <= _versions(pins, new).keys() else {}
        held |= {
            name: min(version, held.get(name, version), key=Version)
            for name, version in pins.items()
        }
        stuck += [] if pins else [subject.name]
    for name in list(held) if len(held) > 1 else ():
        others = {other: version for other, version in held.items() if other != name}
        if _versions(others, new).get(name) == held[name]:  # another pin holds it back already
            del held[name]
    note = (
        f"No pin helps with {listing(stuck, 8)}: no release was found that has a wheel for Python "
        f"{new.interpreter.minor} and suits your code."
    )
    return [f"{name}=={version}" for name, version in held.items()], [note] if stuck else []


def _candidates(assessed: Assessment, subject: Subject) -> list[str]:
    """The last release before a removal or a new major version, then the nearest to the old one."""
    if not (subject.old and subject.new):
        return []
    own, target = Version(subject.old.version), Version(subject.new.version)
    nearest = [r.version for r in subject.new.end.nearest_releases(subject.name, str(own))]
    removals = [
        Version(finding.removed_in)
        for finding in assessed.findings
        if finding.package == subject.name and finding.severity == "breaking"
        if finding.removed_in
    ]
    if own > target:
        return [str(version) for version in nearest[:1] if version > target]
    earlier = [version for version in nearest if version < min(removals, default=target)]
    is_major = not removals and own.major < target.major
    last = sorted(v for v in earlier if removals or (is_major and v.major == own.major))[-1:]
    return list(map(str, dict.fromkeys([*last, *earlier[:1]])))


def _trial(assessed: Assessment, subject: Subject, version: str) -> dict[str, str]:
    """The pins with which the code was seen to work on that release; none if it was not."""
    assert subject.old and subject.new
    name, old, new = subject.name, subject.old.end, subject.new.end
    first = next(judged for judged in assessed.judged if judged.name == name)
    if version == first.a and _runs_on(first, old, new):
        return {name: version}
    end = replace(new, listing=replace(new.listing, pins={**new.pins, name: version}))
    finder = Subjects(old, end, assessed.codebase, new.base.manifest)
    held = replace(finder.subject(subject.new.package, subject.paths), old=None)
    finder.take([held])
    judged = replace(unjudged(held), before=first.before, is_exact=first.is_exact)
    others = [other for other in assessed.judged if other is not first]
    Judge(assessed.codebase, [judged, *others]).uses(judged)
    if any(problem.grounds == "checker" for problem in first.examined.problems):
        add_checkers_findings([judged], assessed.codebase, old, end)
    if not judged.after or judged.examined.fails or judged.is_newly_unchecked:
        return {}
    # If it imports only among the dependencies of its upload date, they are held back with it.
    record = judged.after.record
    needed = record.provenance.dependencies if record.error else ()
    return {name: version} | {
        p.name: p.version for p in needed if new.pins.get(p.name) != p.version
    }


def _runs_on(judged: Judged, old: End, new: End) -> bool:
    """Whether the project is known to run on the old release, and on the new end's Python."""
    return judged.is_exact and old.interpreter.minor == new.interpreter.minor


def _moved_dependencies(subject: Subject, judged: Judged) -> list[str]:
    """Those of an unchanged package that its error names, else all that moved."""
    assert subject.old and subject.new
    before, after = subject.old.end.pins, subject.new.end.pins
    needed = subject.old.nearest.lock.versions if subject.old.nearest else {}
    moved = [name for name in needed if before.get(name) != after.get(name)]
    said = " ".join([judged.trouble, *(problem.message for problem in judged.examined.problems)])
    named = set(map(canonicalize_name, re.findall(r"[A-Za-z][\w-]+", said)))
    return [name for name in moved if name in named] or moved


def _versions(pins: dict[str, str], end: End) -> dict[str, str]:
    lines = [f"{name}=={version}" for name, version in pins.items()]
    try:
        return end.lock(lines, {}).lock.versions if lines else {}
    except InstallError:
        return {}
