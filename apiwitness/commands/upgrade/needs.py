"""The releases that fixed code needs, and those of the supported ones that it gives up."""

from typing import NamedTuple

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from ...manifests.project import dependencies
from ...repair.past import Sought
from ...support.installed import PYTHON
from .fixing import Fixing, key_of

LOWER_BOUNDS = (">=", ">", "~=", "==")


class Needs(NamedTuple):
    """What the edits ask of the project's requirements."""

    floors: dict[str, Version]
    """The oldest release that the fixed code runs on, of each package where that has risen."""
    undeclared: set[str]
    dropped: dict[str, str]
    """The lowest release that the project declares, where the fixed code does not run on it."""

    @property
    def requirements(self) -> tuple[str, ...]:
        """As one would write them."""
        bounds = (f"{name}>={since}" for name, since in self.floors.items())
        return tuple(sorted([*bounds, *self.undeclared]))


def needs_of(fixing: Fixing) -> Needs:
    """Each new name is looked up in the lowest supported release, and in the old environment."""
    assessed, needs = fixing.assessed, Needs({}, set(), {})
    manifest = assessed.pair.new.base.manifest
    declared = dependencies(manifest)
    for fix in fixing.fixes:
        finding, repair = fixing.fixed[key_of(fix.finding)], fix.finding.repair
        name, since = finding.package, None
        if repair and repair.requires and repair.requires not in declared:
            needs.undeclared.add(repair.requires)
        supported = declared[name].requirement.specifier if name in declared else SpecifierSet()
        if name == PYTHON:
            supported = SpecifierSet(manifest.requires_python or "")
        has_bound = any(clause.operator in LOWER_BOUNDS for clause in supported)
        sides = assessed.pair.baseline, assessed.pair.target
        snapshots = [seen.load() for side in sides if (seen := side.seen(name))]
        if repair and snapshots and (has_bound or (fix.proof and not fix.works_before)):
            path = (
                fix.path if repair.parameter or not fix.path.startswith(repair.new) else repair.new
            )
            sought = Sought(path, repair.new if repair.parameter else None)
            since, lowest = assessed.adviser.arrival(
                sought, snapshots, supported if has_bound else None
            )
            needs.dropped.update({name: lowest} if lowest else {})
            since = since if lowest or not fix.works_before else None
        if not (since or fix.works_before):
            since = (repair and repair.since) or finding.releases[0]
        if since:
            needs.floors[name] = max(Version(since), needs.floors.get(name, Version(since)))
    return needs
