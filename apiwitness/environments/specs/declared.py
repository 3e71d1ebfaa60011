"""The environment that a project's manifest asks for."""

import copy
from collections.abc import Collection, Mapping

from packaging.specifiers import SpecifierSet

from ...manifests.config.settings import Settings
from ...manifests.markers import applies, nearest_python
from ...manifests.models import ROLES, Role
from ...manifests.origins import Unfollowed
from ...manifests.project import dependencies, without_conflicts
from ...manifests.ranges import exact_version
from ...support.words import listing
from .models import DECLARED, EnvironmentSpec, LeftOut


def declared_spec(
    settings: Settings,
    python: str | None,
    pins: Mapping[str, str] = {},
    latest: bool = False,
    roles: Collection[Role] = ROLES,
) -> EnvironmentSpec:
    """The project's requirements, still to be resolved. `latest` drops their pins and caps."""
    manifest = settings.manifest
    python = python or nearest_python(manifest.requires_python)
    spec = EnvironmentSpec(DECLARED, notes=list(manifest.unread))
    chosen = dependencies(without_conflicts(manifest), roles, python)
    for name, declared in chosen.items():
        if isinstance(origin := manifest.origins.of(name), Unfollowed):
            spec.unfollow(name, None, origin)
            continue
        requirement = copy.copy(declared.requirement)
        if name in pins:
            spec.pin(name, pins[name])
            requirement.specifier = SpecifierSet(f"=={pins[name]}")
        elif latest:
            floors = (part for part in requirement.specifier if part.operator in (">", ">=", "!="))
            requirement.specifier = SpecifierSet(",".join(map(str, floors)))
        spec.open_requirements.append(str(requirement))
        spec.requested.add(name)
    for other in manifest.requirements:
        name, wanted = other.name, other.requirement.specifier
        if other.is_locked or other.role not in roles or name in manifest.names:
            continue
        first = chosen.get(name)
        is_met = first and (latest or not (first.requirement.specifier & wanted).is_unsatisfiable())
        if not is_met and applies(other.requirement.marker, python, [other.group]):
            where = f"'{other.group}'" if other.group else other.file.name
            reason = f"required by {where}, which conflicts with the other requirements"
            version = None if latest else exact_version(wanted)
            spec.left_out.append(LeftOut("conflict", reason, name, version, text=f"{name}{wanted}"))
    if dropped := [entry.text for entry in spec.left_out if entry.cause == "conflict"]:
        spec.notes.append(f"These conflict with others, and were left out: {listing(dropped, 3)}.")
    return spec
