"""Spell a range of Pythons in minor versions, which are the standard library's releases."""

from packaging.specifiers import Specifier, SpecifierSet
from packaging.version import InvalidVersion, Version


def in_minor_versions(specifier: SpecifierSet) -> SpecifierSet:
    """The range that has each minor version of which this one allows some patch release."""
    return SpecifierSet(",".join(filter(None, map(_in_minor_versions, specifier))))


def _in_minor_versions(part: Specifier) -> str:
    try:
        version = Version(part.version.removesuffix(".*"))
    except InvalidVersion:
        return str(part)
    if len(version.release) < 3 and not version.is_prerelease:
        return str(part)
    operator = {
        "!=": "",
        ">": ">=",
        "<": "<=" if version.micro else "<",
        "~=": "==" if len(version.release) > 2 else "~=",
    }.get(part.operator, part.operator[:2])
    return operator and f"{operator}{version.major}.{version.minor}"
