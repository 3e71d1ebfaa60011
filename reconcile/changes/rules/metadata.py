"""Changes to what a release requires and offers at install time."""

import contextlib
import math
import re
from collections.abc import Iterator

from packaging.requirements import Requirement
from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

from ...api import Api
from ...versions import CALENDAR, requirements_by_extra, spell_specifier
from ..models import Hit, rule
from ..subjects import Upgrade

PYTHONS = [f"3.{minor}" for minor in range(8, 30)]


@rule(Upgrade, "breaking", "needs {parameters} {new}")
def dependency_major_changed(upgrade: Upgrade) -> Iterator[Hit]:
    """A dependency's allowed major versions changed. It is breaking where none that was allowed
    still is, and the release's public signatures use that dependency's types."""
    old, new = (_dependencies(api, upgrade.extras) for api in (upgrade.old, upgrade.new))
    for name in sorted(old.keys() & new.keys()):
        (old_low, old_high), (new_low, new_high) = _majors(old[name]), _majors(new[name])
        disjoint = new_low > old_high or new_high < old_low
        raised = new_low > old_low and (old_low > 0 or new_low > 1)
        if (
            (disjoint or raised or new_high < old_high)
            and new_low < CALENDAR
            and not CALENDAR <= new_high < math.inf
        ):
            before, after = (spell_specifier(side[name]) or "any version" for side in (old, new))
            user = _public_user(name, upgrade.old) if disjoint else None
            reach = f"; `{user}` uses its types" if user else ""
            yield Hit(
                f"requires `{name}` {after} instead of {before}{reach}",
                name,
                before,
                after,
                name,
                doubt=user is None,
            )


def _dependencies(api: Api, extras: tuple[str, ...]) -> dict[str, SpecifierSet]:
    package = api.package
    by_extra = requirements_by_extra(package.name, package.requires, package.extras)
    found: dict[str, SpecifierSet] = {}
    for extra in ("", *extras):
        for name, requirements in by_extra.get(extra, {}).items():
            for requirement in requirements:
                if _applies(requirement, api):
                    found[name] = found.get(name, SpecifierSet()) & requirement.specifier
    return found


def _applies(requirement: Requirement, api: Api) -> bool:
    python = {
        "python_version": api.package.python,
        "python_full_version": f"{api.package.python}.99",
    }
    marker = requirement.marker
    return marker is None or any(
        marker.evaluate({**python, "extra": extra}) for extra in ("", *api.package.extras)
    )


def _majors(specifier: SpecifierSet) -> tuple[float, float]:
    low, high = 0.0, math.inf
    for part in specifier:
        with contextlib.suppress(InvalidVersion):
            version = Version(part.version.removesuffix(".*"))
            if part.operator in (">", ">=", "==", "===", "~="):
                low = max(low, version.major)
            if part.operator in ("<", "<=", "==", "===", "~="):
                excludes_all_of_it = part.operator == "<" and not any(version.release[1:])
                high = min(high, version.major - excludes_all_of_it)
    return low, high


def _public_user(dependency: str, api: Api) -> str | None:
    """A public symbol whose annotations or bases name something of the dependency's."""

    def is_from_it(origin: str) -> bool:
        return canonicalize_name(origin.partition(".")[0] or "-") == dependency

    for symbol in api.public:
        module = api.module(symbol.defined_in).symbol if symbol.defined_in else None
        texts = [
            symbol.annotation,
            *(parameter.annotation for parameter in symbol.parameters or ()),
        ]
        names = re.findall(r"(?<![\w.])\w+", " ".join(filter(None, texts)))
        origins = (module.imported.get(name, "") for name in names) if module else ()
        if any(map(is_from_it, (*origins, *symbol.bases))):
            return symbol.path
    return None


@rule(Upgrade, "risky", "needs Python {new}")
def requires_python_changed(upgrade: Upgrade) -> Iterator[Hit]:
    """The release no longer installs on some Python that the old one did."""
    old, new = (api.package.requires_python or "" for api in (upgrade.old, upgrade.new))
    with contextlib.suppress(InvalidSpecifier):
        lost = [
            python
            for python in PYTHONS
            if f"{python}.99" in SpecifierSet(old) and f"{python}.99" not in SpecifierSet(new)
        ]
        if lost:
            yield Hit(f"needs Python {new} instead of {old or 'any version'}", old=old, new=new)


@rule(Upgrade, "risky", "drops the extra{s} {parameters}")
def extra_removed(upgrade: Upgrade) -> Iterator[Hit]:
    """An extra is gone. Installers only warn, and leave out what it brought."""
    for extra in sorted(set(upgrade.old.package.extras) - set(upgrade.new.package.extras)):
        yield Hit(f"the extra `{extra}` {upgrade.is_gone}", extra)


@rule(Upgrade, "safe", "adds the extra{s} {parameters}")
def extra_added(upgrade: Upgrade) -> Iterator[Hit]:
    """There is a new extra."""
    for extra in sorted(set(upgrade.new.package.extras) - set(upgrade.old.package.extras)):
        yield Hit(f"a new extra, `{extra}`", extra)
