"""Turn a lock file into a spec, under a Python that the lock was made for."""

import re
import tomllib
from pathlib import Path

from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from reconcile.versions import minor_of

from ...manifests.locks import origins_of, parse_lock
from ...manifests.locks.models import Context
from ...manifests.markers import nearest_python
from ...manifests.origins import OWN_PROJECT, Unfollowed
from ...manifests.requirement_files import Opener
from ...support.errors import InputError
from ..interpreters import find_interpreter, interpreters_by_nearness
from .models import EnvironmentSpec

SIGNS = re.compile(
    r"""(?m)^[ \t]*+(\[\[packages?\]\]|package = \[|["']?lock-version["']?[ \t]*+=)"""
    r"""|\A\s*+\{\s*+"_meta"|"pipfile-spec"\s*+:"""
)


def read_lock(text: str, path: Path, chosen: str | None, opener: Opener) -> EnvironmentSpec | None:
    """`chosen` is the Python that the user asked for, if any."""
    if not SIGNS.search(text):
        return None
    kind, data = parse_lock(text)
    allowed = kind.pythons(data) or None
    spec = EnvironmentSpec(f"a {kind.file_name}", requires_python=allowed)
    python = _choose_python(spec, chosen, opener(path.with_name(".python-version")))
    try:
        manifest = tomllib.loads(opener(path.with_name("pyproject.toml")) or "")
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"The pyproject.toml beside {path} is not valid TOML: {error}.") from error
    lock = kind.read(data, Context(python, path.absolute().parent, manifest))
    for package in lock.packages:
        if isinstance(package.origin, Unfollowed) and not package.origin.unless_host:
            if package.origin.why != OWN_PROJECT.why:
                spec.unfollow(package.name, package.version, package.origin)
        elif package.version is None:
            spec.set_aside(package.name, "it has no version")
        else:
            spec.pin(package.name, package.version)
            digests = (text.removeprefix("sha256:") for text in package.hashes)
            spec.hashes[canonicalize_name(package.name)] = {d for d in digests if len(d) == 64}
    spec.origins, spec.requested = origins_of(lock), lock.requested
    spec.notes += lock.notes
    return spec


def _choose_python(spec: EnvironmentSpec, chosen: str | None, pinned: str | None) -> str:
    """The version for the markers. The spec gets it too, where the lock or the project sets it.

    That is the one in .python-version, else the nearest to the tool's own that the lock allows.
    """
    allowed = SpecifierSet(spec.requires_python or "")
    if chosen:
        if (allowed & f"=={minor_of(chosen)}.*").is_unsatisfiable():
            spec.notes.append(f"It was made for Python {allowed}, and read for {chosen}.")
        return full_version(chosen)
    named = re.search(r"(?m)^[a-z@-]*+(3\.\d++)", pinned or "")
    if named and not (allowed & f"=={named[1]}.*").is_unsatisfiable():
        spec.python = named[1]
        return full_version(named[1])
    installed = (found.version for found in interpreters_by_nearness())
    own = next(installed)
    if allowed.contains(own, True):
        python = own
    else:
        fitting = (version for version in installed if allowed.contains(version, True))
        python = next(fitting, None) or nearest_python(spec.requires_python)
    if python != own or allowed.to_range().is_subset(
        SpecifierSet(f"=={minor_of(own)}.*").to_range()
    ):
        spec.python = minor_of(python)
    return python


def full_version(python: str) -> str:
    """The installed release of a minor version, since markers may test its last part."""
    found = find_interpreter(minor_of(python))
    return found.version if found else python
